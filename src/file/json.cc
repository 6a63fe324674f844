#include "file/json.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include "codec/jsonb.h"
#include "file/arrow_values.h"
#include "file/leaves.h"
#include "file/logical_type.h"

namespace pennon::file {
namespace {

using arrow::ArrayData;
using arrow::Type;
using DataPtr = std::shared_ptr<ArrayData>;

bool IsJson(const Field& field) { return field.logical_type == "json"; }

/// Converts `slots` from either form to the other, which is `type`. The other slots become empty.
Result<DataPtr> ConvertValues(const ArrayData& array, const RowSet& slots,
                              const std::shared_ptr<arrow::DataType>& type) {
  ARROW_ASSIGN_OR_RAISE(const ValueType value_type, ValueType::Of(*type));
  Values converted(value_type);
  codec::JsonbEncoder encoder;
  for (const Range run : slots.ranges()) {
    converted.AppendBlank(run.begin - converted.count);
    for (int64_t slot = run.begin; slot < run.end; ++slot) {
      ARROW_ASSIGN_OR_RAISE(const Bytes value, CheckedValue(array, slot));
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
Result<DataPtr> ConvertJson(const Field& field, const Field& to, const DataPtr& array) {
  const auto convert = [](const LeafSlots& leaf) {
    return ConvertValues(leaf.array, leaf.slots, leaf.to.type);
  };
  return MapLeaves(field, to, array, RowSet({0, array->length}), {IsJson, convert});
}

struct JsonReader final : FieldReader {
  struct Read final : FieldRead {
    Read(const JsonReader& reader, const RowSet& rows)
        : reader(reader), stored(reader.stored->Start(rows)) {}

    Result<bool> Schedule(ReadContext& context) override { return stored->Schedule(context); }

    Result<DataPtr> Decode(Allowance& allowance) override {
      ARROW_ASSIGN_OR_RAISE(const DataPtr binary, stored->Decode(allowance));
      Result<DataPtr> text = ConvertJson(reader.field, reader.field, binary);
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
    ARROW_ASSIGN_OR_RAISE(const DataPtr binary, In(ConvertJson(field_, binary_, values->data()),
                                                   "column '", field_.name, "'"));
    return stored_->Write(rows, arrow::MakeArray(binary));
  }

  Result<bool> Carry(const ColumnMap& columns, int64_t source_rows, const RowSet& rows,
                     int64_t first) override {
    return stored_->Carry(columns, source_rows, rows, first);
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

Result<std::shared_ptr<arrow::Array>> NormalizeJson(const Field& field,
                                                    const arrow::Array& values) {
  const Field stored = WithBinaryJson(field);
  ARROW_ASSIGN_OR_RAISE(const DataPtr binary, ConvertJson(field, stored, values.data()));
  ARROW_ASSIGN_OR_RAISE(const DataPtr text, ConvertJson(field, field, binary));
  return arrow::MakeArray(text);
}

Result<std::shared_ptr<arrow::Array>> AsJsonText(const arrow::Field& given,
                                                 std::shared_ptr<arrow::Array> values,
                                                 const Field& target) {
  if (!IsJson(target) || values->type_id() != Type::LARGE_BINARY ||
      MetadataFromArrow(given.metadata().get())[std::string(kExtensionName)] != kLanceJson) {
    return values;
  }
  ARROW_RETURN_NOT_OK(values->Validate());
  const Result<DataPtr> text = ConvertJson(target, target, values->data());
  if (!text.ok()) return Status::Invalid("column '", target.name, "': ", text.status().message());
  return arrow::MakeArray(*text);
}

}  // namespace pennon::file
