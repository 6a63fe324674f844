#include "file/conform.h"

#include <unordered_map>

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/checked_cast.h>
#include <arrow/util/utf8.h>

#include "base/memory.h"
#include "file/blob/values.h"
#include "file/extensions.h"
#include "file/json.h"
#include "file/refused_row.h"
#include "sql/eval/assignment.h"
#include "sql/eval/types.h"

namespace pennon::file {
namespace {

namespace cp = arrow::compute;
using arrow::Type;
using arrow::internal::checked_cast;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using TypePtr = std::shared_ptr<arrow::DataType>;

cp::ExecContext* Context() {
  static auto* const context = [] {
    ARROW_UNUSED(cp::Initialize());  // A failure shows as a missing function.
    arrow::util::InitializeUTF8();
    return new cp::ExecContext(Pool());
  }();
  return context;
}

Status Mismatch(const arrow::Array& values, const TypePtr& type) {
  return Status::Invalid("cannot store ", *values.type(), " as ", *type);
}

/// What becomes of a field that is wanted and not given.
enum class Missing : bool { kRefuse, kNull };

/// For each of `wanted`, its position among `given`, or -1. Refuses a name that is not wanted.
template <typename Fields, typename Name>
Result<std::vector<int>> MatchNames(const arrow::FieldVector& given, const Fields& wanted,
                                    Name name, std::string_view noun, Missing missing) {
  std::unordered_map<std::string_view, int> positions;
  for (int i = 0; i < std::ssize(given); ++i) {
    if (!positions.emplace(given[i]->name(), i).second) {
      return Status::Invalid(noun, " '", given[i]->name(), "' is given twice");
    }
  }
  std::vector<int> order;
  std::string problems;
  for (const auto& field : wanted) {
    if (const auto found = positions.extract(name(field))) {
      order.push_back(found.mapped());
    } else if (missing == Missing::kNull) {
      order.push_back(-1);
    } else if (problems.empty()) {
      problems = std::string(noun) + " '" + name(field) + "' is missing";
    }
  }
  for (const auto& field : given) {
    if (!positions.contains(field->name())) continue;
    return Status::Invalid(problems, problems.empty() ? "" : ", and ", noun, " '", field->name(),
                           "' is not expected");
  }
  if (!problems.empty()) return Status::Invalid(problems);
  return order;
}

/// The validity of `values`, from bit 0.
Result<std::shared_ptr<arrow::Buffer>> Validity(const arrow::Array& values) {
  if (values.null_count() == 0) return nullptr;
  return arrow::internal::CopyBitmap(Pool(), values.null_bitmap_data(), values.offset(),
                                     values.length());
}

Result<ArrayPtr> Convert(ArrayPtr values, const TypePtr& type, Missing missing);

Result<ArrayPtr> Convert(ArrayPtr values, const arrow::Field& field, Missing missing) {
  if (TakesBlobValues(field)) {
    ARROW_ASSIGN_OR_RAISE(values, WithAllBlobParts(values, *field.type()));
  }
  return Convert(std::move(values), field.type(), missing);
}

Result<ArrayPtr> ConvertToDictionary(ArrayPtr values, const TypePtr& type) {
  const auto& wanted = checked_cast<const arrow::DictionaryType&>(*type);
  ARROW_ASSIGN_OR_RAISE(values, Convert(values, wanted.value_type(), Missing::kRefuse));
  ARROW_ASSIGN_OR_RAISE(
      const auto encoded,
      cp::DictionaryEncode(values, cp::DictionaryEncodeOptions::Defaults(), Context()));
  const arrow::DictionaryArray given(encoded.array());
  const auto indices =
      cp::Cast(*given.indices(), wanted.index_type(), cp::CastOptions::Safe(), Context());
  if (indices.status().IsInvalid()) {
    return Status::Invalid("cannot store ", given.dictionary()->length(), " distinct values as ",
                           *type, ": its keys cannot number so many");
  }
  ARROW_RETURN_NOT_OK(indices);
  return arrow::DictionaryArray::FromArrays(type, *indices, given.dictionary());
}

/// Keeps the dictionary where it can. Otherwise only the values that some row has are converted.
Result<ArrayPtr> ConvertFromDictionary(const arrow::DictionaryArray& values, const TypePtr& type,
                                       Missing missing) {
  const auto* wanted = dynamic_cast<const arrow::DictionaryType*>(type.get());
  // Arrow cannot take from views.
  ARROW_ASSIGN_OR_RAISE(
      const auto labels,
      Convert(values.dictionary(), sql::PlainType(values.dictionary()->type()), missing));
  if (wanted && labels->null_count() == 0 &&
      sql::IsLossless(labels->type(), wanted->value_type())) {
    const auto indices = Convert(values.indices(), wanted->index_type(), missing);
    ARROW_ASSIGN_OR_RAISE(const auto converted, Convert(labels, wanted->value_type(), missing));
    if (indices.ok()) return arrow::DictionaryArray::FromArrays(type, *indices, converted);
  }
  ARROW_ASSIGN_OR_RAISE(const auto plain, cp::Take(*labels, *values.indices(),
                                                   cp::TakeOptions::Defaults(), Context()));
  return Convert(plain, type, missing);
}

Result<ArrayPtr> ConvertStruct(const ArrayPtr& values, const TypePtr& type, Missing missing) {
  if (values->type_id() != Type::STRUCT) return Mismatch(*values, type);
  const auto name = [](const auto& field) -> const std::string& { return field->name(); };
  ARROW_ASSIGN_OR_RAISE(const auto order, MatchNames(values->type()->fields(), type->fields(), name,
                                                     "field", missing));
  arrow::ArrayVector children;
  for (int i = 0; i < type->num_fields(); ++i) {
    ArrayPtr child = std::make_shared<arrow::NullArray>(values->length());
    if (order[i] >= 0 && values->type()->field(order[i])->type()->id() != Type::NA) {
      // With the struct's nulls, so that what they hide cannot fail a cast.
      ARROW_ASSIGN_OR_RAISE(
          child,
          checked_cast<const arrow::StructArray&>(*values).GetFlattenedField(order[i], Pool()));
    }
    ARROW_ASSIGN_OR_RAISE(children.emplace_back(), In(Convert(child, *type->field(i), missing),
                                                      "field '", type->field(i)->name(), "'"));
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, Validity(*values));
  return std::make_shared<arrow::StructArray>(type, values->length(), children, validity);
}

/// The items of the lists that are not null, and where each list starts among them.
struct Items {
  ArrayPtr values;
  PoolVector<int64_t> offsets;
};

template <typename Lists>
Result<Items> ItemsOf(const arrow::Array& array) {
  const auto& lists = checked_cast<const Lists&>(array);
  Items items{.offsets = PoolVector<int64_t>(lists.length() + 1)};
  items.offsets[0] = 0;
  for (int64_t i = 0; i < lists.length(); ++i) {
    items.offsets[i + 1] = items.offsets[i] + (lists.IsValid(i) ? lists.value_length(i) : 0);
  }
  ARROW_ASSIGN_OR_RAISE(items.values, lists.Flatten(Pool()));
  return items;
}

Result<Items> ItemsOf(const arrow::Array& lists, const TypePtr& wanted) {
  switch (lists.type_id()) {
    case Type::LIST:
    case Type::MAP:
      return ItemsOf<arrow::ListArray>(lists);
    case Type::LARGE_LIST:
      return ItemsOf<arrow::LargeListArray>(lists);
    case Type::FIXED_SIZE_LIST:
      return ItemsOf<arrow::FixedSizeListArray>(lists);
    case Type::LIST_VIEW:
      return ItemsOf<arrow::ListViewArray>(lists);
    case Type::LARGE_LIST_VIEW:
      return ItemsOf<arrow::LargeListViewArray>(lists);
    default:
      return Mismatch(lists, wanted);
  }
}

/// Checks the lengths, and gives the null lists their share of items.
Result<ArrayPtr> FixedSizeItems(const arrow::Array& lists, const Items& items, int64_t size) {
  for (int64_t i = 0; i < lists.length(); ++i) {
    const int64_t length = items.offsets[i + 1] - items.offsets[i];
    if (length != size && lists.IsValid(i)) {
      return Status::Invalid("a list of ", length, " items is given where ", size, " are needed");
    }
  }
  if (lists.null_count() == 0) return items.values;
  ARROW_ASSIGN_OR_RAISE(const auto builder,
                        arrow::MakeBuilderExactIndex(items.values->type(), Pool()));
  const arrow::ArraySpan source(*items.values->data());
  for (int64_t i = 0; i < lists.length(); ++i) {
    ARROW_RETURN_NOT_OK(lists.IsValid(i) ? builder->AppendArraySlice(source, items.offsets[i], size)
                                         : builder->AppendEmptyValues(size));
  }
  return builder->Finish();
}

Result<ArrayPtr> ConvertList(const ArrayPtr& values, const TypePtr& type, Missing missing) {
  ARROW_ASSIGN_OR_RAISE(Items items, ItemsOf(*values, type));
  const TypePtr& item_type = type->field(0)->type();
  if (values->type_id() == Type::MAP && type->id() == Type::MAP) {
    // Keys and values go by position, whatever they are called.
    auto renamed = items.values->data()->Copy();
    renamed->type =
        arrow::struct_({renamed->type->field(0)->WithName(item_type->field(0)->name()),
                        renamed->type->field(1)->WithName(item_type->field(1)->name())});
    items.values = arrow::MakeArray(renamed);
  }
  ARROW_ASSIGN_OR_RAISE(items.values, Convert(items.values, *type->field(0), missing));
  arrow::BufferVector buffers(1);
  ARROW_ASSIGN_OR_RAISE(buffers[0], Validity(*values));
  if (type->id() == Type::FIXED_SIZE_LIST) {
    const int32_t size = checked_cast<const arrow::FixedSizeListType&>(*type).list_size();
    ARROW_ASSIGN_OR_RAISE(items.values, FixedSizeItems(*values, items, size));
  } else if (type->id() == Type::LARGE_LIST) {
    buffers.push_back(std::move(items.offsets).ToBuffer());
  } else {
    if (items.offsets.back() > INT32_MAX) return Status::Invalid("too many items for one array");
    PoolVector<int32_t> narrow(items.offsets.size());
    std::ranges::copy(items.offsets, narrow.begin());
    buffers.push_back(std::move(narrow).ToBuffer());
  }
  if (type->id() == Type::MAP &&
      (items.values->null_count() > 0 || items.values->data()->child_data[0]->GetNullCount() > 0)) {
    return Status::Invalid("a map cannot have a null key");
  }
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, values->length(), std::move(buffers), {items.values->data()}));
}

/// Whether any dictionary in it has a null item. Lance keeps nulls in the indices alone.
bool HasNullEntry(const arrow::ArrayData& data) {
  return (data.dictionary && data.dictionary->GetNullCount() > 0) ||
         std::ranges::any_of(data.child_data,
                             [](const auto& child) { return HasNullEntry(*child); });
}

Result<ArrayPtr> Convert(ArrayPtr values, const TypePtr& type, Missing missing) {
  if (values->type()->Equals(*type) && !HasNullEntry(*values->data())) return values;
  if (values->type_id() == Type::EXTENSION) {
    return Convert(checked_cast<const arrow::ExtensionArray&>(*values).storage(), type, missing);
  }
  if (const auto* extension = dynamic_cast<const arrow::ExtensionType*>(type.get())) {
    ARROW_ASSIGN_OR_RAISE(values, Convert(values, extension->storage_type(), missing));
    return arrow::ExtensionType::WrapArray(type, values);
  }
  if (values->null_count() == values->length()) {
    return arrow::MakeArrayOfNull(type, values->length(), Pool());
  }
  if (values->type_id() == Type::DICTIONARY) {
    return ConvertFromDictionary(checked_cast<const arrow::DictionaryArray&>(*values), type,
                                 missing);
  }
  if (type->id() == Type::DICTIONARY) return ConvertToDictionary(values, type);
  if (type->id() == Type::STRUCT) return ConvertStruct(values, type, missing);
  if (type->num_fields() == 1) return ConvertList(values, type, missing);
  return sql::Assign(values, type, Context());
}

/// Nulls under a null parent are no values, and so are allowed anywhere.
Status CheckNulls(const ArrayPtr& values, const Field& field, int64_t hidden) {
  if (!field.nullable && values->null_count() > hidden && values->type_id() != Type::NA) {
    return Status::Invalid("a value is null, but '", field.name, "' is not nullable");
  }
  for (int i = 0; i < std::ssize(field.children); ++i) {
    bool strict = false;
    field.children[i].ForEach([&](const Field& below) { strict = strict || !below.nullable; });
    if (!strict) continue;
    if (values->type_id() == Type::STRUCT) {
      ARROW_ASSIGN_OR_RAISE(
          const auto child,
          checked_cast<const arrow::StructArray&>(*values).GetFlattenedField(i, Pool()));
      ARROW_RETURN_NOT_OK(CheckNulls(child, field.children[i], values->null_count()));
    } else {
      ARROW_ASSIGN_OR_RAISE(const Items items, ItemsOf(*values, field.type));
      ARROW_RETURN_NOT_OK(CheckNulls(items.values, field.children[i], 0));
    }
  }
  return Status::OK();
}

/// Runs `convert`. If that refuses the values, it halves them to find the first row at fault.
Result<ArrayPtr> NamingRow(const ArrayPtr& values,
                           const std::function<Result<ArrayPtr>(const ArrayPtr&)>& convert) {
  ARROW_RETURN_NOT_OK(values->Validate());
  Result<ArrayPtr> converted = convert(values);
  if (!converted.status().IsInvalid()) return converted;
  int64_t first = 0;
  for (int64_t count = values->length(); count > 1;) {
    const int64_t half = count / 2;
    const bool fits = convert(values->Slice(first, half)).ok();
    first += fits ? half : 0;
    count = fits ? count - half : half;
  }
  // No one row is at fault if there are too many labels, or too many bytes.
  const Status alone = convert(values->Slice(first, 1)).status();
  return alone.IsInvalid() ? InRowOfBatch(alone, first) : converted.status();
}

}  // namespace

Result<ArrayPtr> Conform(const ArrayPtr& values, const Field& field) {
  const auto conform = [&](const ArrayPtr& some) -> Result<ArrayPtr> {
    ARROW_ASSIGN_OR_RAISE(ArrayPtr converted,
                          field.is_blob() ? Convert(some, *field.ToArrow(), Missing::kRefuse)
                                          : Convert(some, field.type, Missing::kRefuse));
    ARROW_RETURN_NOT_OK(CheckNulls(converted, field, 0));
    return converted;
  };
  return In(NamingRow(values, conform), "column '", field.name, "'");
}

Result<ArrayPtr> ConformToType(const ArrayPtr& values, const TypePtr& type) {
  return NamingRow(values,
                   [&](const ArrayPtr& some) { return Convert(some, type, Missing::kNull); });
}

Status CheckConformable(const arrow::DataType& type, const Field& field) {
  const TypePtr from = sql::PlainType(type.GetSharedPtr());
  const TypePtr to = sql::PlainType(field.type);
  if (field.is_blob() && sql::Is(*from, sql::kString | sql::kBinary)) return Status::OK();
  if (from->Equals(*to) || from->id() == Type::NA) return Status::OK();
  if (arrow::is_nested(from->id()) && arrow::is_nested(to->id()) &&
      (from->id() == Type::STRUCT) == (to->id() == Type::STRUCT)) {
    return Status::OK();
  }
  return In(sql::CheckAssignable(from, to), "column '", field.name, "'");
}

Result<arrow::ArrayVector> Conform(const arrow::RecordBatch& batch, std::span<const Field> fields) {
  const auto name = [](const Field& field) -> const std::string& { return field.name; };
  ARROW_ASSIGN_OR_RAISE(const auto order, MatchNames(batch.schema()->fields(), fields, name,
                                                     "column", Missing::kRefuse));
  arrow::ArrayVector arrays;
  for (size_t i = 0; i < fields.size(); ++i) {
    ARROW_RETURN_NOT_OK(In(CheckKeepsMeaning(*batch.schema()->field(order[i]), fields[i]),
                           "column '", fields[i].name, "'"));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr given, AsJsonText(*batch.schema()->field(order[i]),
                                                           batch.column(order[i]), fields[i]));
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), Conform(given, fields[i]));
  }
  return arrays;
}

}  // namespace pennon::file
