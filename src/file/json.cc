#include "file/json.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/checked_cast.h>

#include "codec/jsonb.h"
#include "file/arrow_values.h"
#include "file/logical_type.h"

namespace pennon::file {
namespace {

using arrow::ArrayData;
using arrow::Type;
using DataPtr = std::shared_ptr<ArrayData>;

bool IsJson(const Field& field) { return field.logical_type == "json"; }

RowSet ValidSlots(const ArrayData& array, const RowSet& slots) {
  if (array.GetNullCount() == 0) return slots;
  RowSet valid;
  for (const Range run : slots.ranges()) {
    arrow::internal::VisitSetBitRunsVoid(
        array.buffers[0]->data(), array.offset + run.begin, run.size(),
        [&](int64_t first, int64_t count) {
          valid.Add({run.begin + first, run.begin + first + count});
        });
  }
  return valid;
}

/// What `slots` span by the array's offsets, which must ascend from `least`.
Result<Range> Span(const ArrayData& array, Range slots, int64_t least, int64_t limit) {
  const int width =
      array.type->id() == Type::LARGE_LIST || array.type->id() == Type::LARGE_BINARY ? 8 : 4;
  const Range span{ArrowOffset(array, width, slots.begin), ArrowOffset(array, width, slots.end)};
  if (span.begin < least || span.end < span.begin || span.end > limit) {
    return Status::Invalid("an array's offsets are out of order");
  }
  return span;
}

Result<RowSet> SlotsBelow(const ArrayData& array, const RowSet& slots) {
  RowSet below;
  for (const Range run : slots.ranges()) {
    if (array.type->id() == Type::STRUCT) {
      below.Add(ChildSlots(array, run));
    } else if (array.type->id() == Type::FIXED_SIZE_LIST) {
      const auto& type =
          arrow::internal::checked_cast<const arrow::FixedSizeListType&>(*array.type);
      below.Add(ChildSlots(array, run, type.list_size()));
    } else {
      ARROW_ASSIGN_OR_RAISE(const Range items,
                            Span(array, run, below.bounds().end, array.child_data[0]->length));
      below.Add(items);
    }
  }
  return below;
}

/// Converts `slots` from either form to the other, which is `type`. The other slots become empty.
Result<DataPtr> ConvertValues(const ArrayData& array, const RowSet& slots,
                              const std::shared_ptr<arrow::DataType>& type) {
  ARROW_ASSIGN_OR_RAISE(const ValueType value_type, ValueType::Of(*type));
  Values converted(value_type);
  const Bytes bytes = array.buffers[2] ? array.buffers[2]->span_as<uint8_t>() : Bytes();
  codec::JsonbEncoder encoder;
  for (const Range run : slots.ranges()) {
    converted.AppendBlank(run.begin - converted.count);
    for (int64_t slot = run.begin; slot < run.end; ++slot) {
      ARROW_ASSIGN_OR_RAISE(const Range span, Span(array, {slot, slot + 1}, 0, std::ssize(bytes)));
      const Bytes value = bytes.subspan(span.begin, span.size());
      ARROW_RETURN_NOT_OK(value_type.text ? codec::DecodeJsonb(value, converted.bytes)
                                          : encoder.Encode(AsText(value), converted.bytes));
      converted.EndValue();
    }
  }
  converted.AppendBlank(array.length - converted.count);
  std::shared_ptr<arrow::Buffer> validity;
  if (array.GetNullCount() > 0) {
    ARROW_ASSIGN_OR_RAISE(validity, arrow::internal::CopyBitmap(Pool(), array.buffers[0]->data(),
                                                                array.offset, array.length));
  }
  return ToArrow(type, std::move(converted), std::move(validity));
}

/// Gives an array of `to`, which is `field` or its stored form. What nulls hide is not looked at.
Result<DataPtr> Convert(const Field& field, const Field& to, const DataPtr& array,
                        const RowSet& slots) {
  if (!HasJson(field)) return array;
  const RowSet valid = ValidSlots(*array, slots);
  if (IsJson(field)) return ConvertValues(*array, valid, to.type);
  ARROW_ASSIGN_OR_RAISE(const RowSet below, SlotsBelow(*array, valid));
  DataPtr converted = array->Copy();
  converted->type = to.type;
  for (size_t i = 0; i < field.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(converted->child_data[i],
                          Convert(field.children[i], to.children[i], array->child_data[i], below));
  }
  return converted;
}

Result<DataPtr> Convert(const Field& field, const Field& to, const DataPtr& array) {
  return Convert(field, to, array, RowSet({0, array->length}));
}

struct JsonReader final : FieldReader {
  struct Read final : FieldRead {
    Read(const JsonReader& reader, const RowSet& rows)
        : reader(reader), stored(reader.stored->Start(rows)) {}

    Result<bool> Schedule(ReadContext& context) override { return stored->Schedule(context); }

    Result<DataPtr> Decode(Allowance& allowance) override {
      ARROW_ASSIGN_OR_RAISE(const DataPtr binary, stored->Decode(allowance));
      Result<DataPtr> text = Convert(reader.field, reader.field, binary);
      return text.ok() || !reader.source ? text : reader.source->Blame(text.status());
    }

    const JsonReader& reader;
    const std::unique_ptr<FieldRead> stored;
  };

  std::unique_ptr<FieldRead> Start(const RowSet& rows) const override {
    return std::make_unique<Read>(*this, rows);
  }

  int64_t row_bytes() const override { return 2 * stored->row_bytes(); }

  Field field;
  std::unique_ptr<FieldReader> stored;
  /// The first column that holds JSON.
  std::optional<ColumnSource> source;
};

class JsonWriter final : public FieldWriter {
 public:
  JsonWriter(const Field& field, std::unique_ptr<FieldWriter> stored)
      : field_(field), binary_(WithBinaryJson(field)), stored_(std::move(stored)) {}

  Status Write(const RowSet& rows, const std::shared_ptr<arrow::Array>& values) override {
    ARROW_ASSIGN_OR_RAISE(const DataPtr binary, In(Convert(field_, binary_, values->data()),
                                                   "column '", field_.name, "'"));
    return stored_->Write(rows, arrow::MakeArray(binary));
  }

  Status Finish(int64_t rows) override { return stored_->Finish(rows); }

 private:
  const Field field_;
  const Field binary_;
  const std::unique_ptr<FieldWriter> stored_;
};

}  // namespace

bool HasJson(const Field& field) {
  return IsJson(field) || std::ranges::any_of(field.children, HasJson);
}

Field WithBinaryJson(Field field) {
  if (!HasJson(field)) return field;
  if (IsJson(field)) field.logical_type = "large_binary";
  for (Field& child : field.children) child = WithBinaryJson(std::move(child));
  ARROW_UNUSED(field.UpdateType());  // Binary values can stand wherever JSON can.
  return field;
}

Result<std::unique_ptr<FieldReader>> MakeJsonReader(const Field& field, const ColumnMap& columns,
                                                    int64_t rows) {
  auto reader = std::make_unique<JsonReader>();
  reader->field = field;
  ARROW_ASSIGN_OR_RAISE(reader->stored, FieldReader::Make(WithBinaryJson(field), columns, rows));
  field.ForEach([&](const Field& part) {
    if (!reader->source && part.is_leaf() && HasJson(part) && columns.contains(part.id)) {
      reader->source = columns.at(part.id);
    }
  });
  return reader;
}

std::unique_ptr<FieldWriter> MakeJsonWriter(const Field& field,
                                            std::unique_ptr<FieldWriter> stored) {
  return std::make_unique<JsonWriter>(field, std::move(stored));
}

Result<std::shared_ptr<arrow::Array>> AsJsonText(const arrow::Field& given,
                                                 std::shared_ptr<arrow::Array> values,
                                                 const Field& target) {
  if (!IsJson(target) || values->type_id() != Type::LARGE_BINARY ||
      MetadataFromArrow(given.metadata().get())[std::string(kExtensionName)] != kLanceJson) {
    return values;
  }
  ARROW_RETURN_NOT_OK(values->Validate());
  const Result<DataPtr> text = Convert(target, target, values->data());
  if (!text.ok()) return Status::Invalid("column '", target.name, "': ", text.status().message());
  return arrow::MakeArray(*text);
}

}  // namespace pennon::file
