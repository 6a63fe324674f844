#include "file/logical_type.h"

#include <array>
#include <charconv>
#include <unordered_set>

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/checked_cast.h>
#include <arrow/util/key_value_metadata.h>

#include "base/nesting.h"
#include "file/key_marks.h"
#include "file/metadata.h"

namespace pennon::file {
namespace {

using arrow::DataType;
using arrow::TimeUnit;
using arrow::Type;
using arrow::internal::checked_cast;
using TypePtr = std::shared_ptr<DataType>;

constexpr std::string_view kBfloat16 = "lance.bfloat16";
constexpr std::array<std::string_view, 4> kUnits = {"s", "ms", "us", "ns"};

/// The types whose names have no free parameter. The first name of a type is the one to write.
const std::vector<std::pair<std::string_view, TypePtr>>& PlainTypes() {
  static const auto* const types = new std::vector<std::pair<std::string_view, TypePtr>>{
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"int64", arrow::int64()},
      {"int32", arrow::int32()},
      {"string", arrow::utf8()},
      {"bool", arrow::boolean()},
      {"null", arrow::null()},
      {"int8", arrow::int8()},
      {"int16", arrow::int16()},
      {"uint8", arrow::uint8()},
      {"uint16", arrow::uint16()},
      {"uint32", arrow::uint32()},
      {"uint64", arrow::uint64()},
      {"halffloat", arrow::float16()},
      {"binary", arrow::binary()},
      {"large_string", arrow::large_utf8()},
      {"large_binary", arrow::large_binary()},
      {"string", arrow::utf8_view()},
      {"binary", arrow::binary_view()},
      {"blob", arrow::large_binary()},
      {"json", arrow::utf8()},
      {"date32:day", arrow::date32()},
      {"date64:ms", arrow::date64()},
      {"time32:s", arrow::time32(TimeUnit::SECOND)},
      {"time32:ms", arrow::time32(TimeUnit::MILLI)},
      {"time64:us", arrow::time64(TimeUnit::MICRO)},
      {"time64:ns", arrow::time64(TimeUnit::NANO)},
      {"duration:s", arrow::duration(TimeUnit::SECOND)},
      {"duration:ms", arrow::duration(TimeUnit::MILLI)},
      {"duration:us", arrow::duration(TimeUnit::MICRO)},
      {"duration:ns", arrow::duration(TimeUnit::NANO)},
  };
  return *types;
}

/// Removes and returns what comes before the first colon, or all of `text`.
std::string_view TakeFirst(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

/// Removes and returns what comes after the last colon, or all of `text`.
std::string_view TakeLast(std::string_view& text) {
  const std::string_view part = text.substr(text.rfind(':') + 1);
  text.remove_suffix(std::min(text.size(), part.size() + 1));
  return part;
}

std::optional<int32_t> Number(std::string_view text) {
  int32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// The bytes of one value of a primitive or a vector; 0 for any other type.
int64_t ValueBytes(const DataType& type) {
  if (type.id() == Type::FIXED_SIZE_LIST) {
    return checked_cast<const arrow::FixedSizeListType&>(type).list_size() *
           ValueBytes(*type.field(0)->type());
  }
  if (type.id() == Type::DICTIONARY) return 0;
  return type.id() == Type::BOOL ? 1 : std::max(0, type.byte_width());
}

TypePtr ParseLeaf(std::string_view text, int depth);

TypePtr ParseVector(std::string_view text, int depth) {
  const auto size = Number(TakeLast(text));
  auto item = arrow::field(
      "item", text == kBfloat16 ? arrow::fixed_size_binary(2) : ParseLeaf(text, depth + 1));
  if (!item->type() || !size) return nullptr;
  const int64_t bytes = *size * ValueBytes(*item->type());
  if (bytes <= 0 || bytes > kMaxValueBytes) return nullptr;
  if (text == kBfloat16) {
    item = item->WithMetadata(
        arrow::key_value_metadata({std::string(kExtensionName), std::string(kExtensionMetadata)},
                                  {std::string(kBfloat16), ""}));
  }
  return arrow::fixed_size_list(item, *size);
}

TypePtr ParseDictionary(std::string_view text, int depth) {
  TakeLast(text);  // Whether it is ordered, which Lance never stores.
  const TypePtr key = ParseLeaf(TakeLast(text), depth + 1);
  const TypePtr value = ParseLeaf(text, depth + 1);
  if (!key || !value || arrow::is_nested(value->id()) || value->id() == Type::DICTIONARY ||
      value->id() == Type::NA) {
    return nullptr;
  }
  return arrow::DictionaryType::Make(key, value).ValueOr(nullptr);
}

TypePtr ParseDecimal(std::string_view text) {
  const std::string_view bits = TakeFirst(text);
  const auto precision = Number(TakeFirst(text));
  const auto scale = Number(text);
  if (!precision || !scale || (bits != "128" && bits != "256")) return nullptr;
  return arrow::DecimalType::Make(bits == "128" ? Type::DECIMAL128 : Type::DECIMAL256, *precision,
                                  *scale)
      .ValueOr(nullptr);
}

/// Null if `text` names no type that a field without children can have.
TypePtr ParseLeaf(std::string_view text, int depth) {
  for (const auto& [name, type] : PlainTypes()) {
    if (name == text) return type;
  }
  if (depth > kMaxSchemaDepth) return nullptr;
  const std::string_view kind = TakeFirst(text);
  if (kind == "fixed_size_list") return ParseVector(text, depth);
  if (kind == "dict") return ParseDictionary(text, depth);
  if (kind == "decimal") return ParseDecimal(text);
  if (kind == "fixed_size_binary") {
    const int32_t size = Number(text).value_or(0);
    return size > 0 && size <= kMaxValueBytes ? arrow::fixed_size_binary(size) : nullptr;
  }
  const auto* unit = std::ranges::find(kUnits, TakeFirst(text));
  if (kind != "timestamp" || unit == kUnits.end()) return nullptr;
  return arrow::timestamp(static_cast<TimeUnit::type>(unit - kUnits.begin()),
                          std::string(text == "-" ? "" : text));
}

/// Whether it names a vector or a dictionary of the null type.
bool HoldsNullType(std::string_view logical_type) {
  return logical_type.find("fixed_size_list:null:") != std::string_view::npos ||
         logical_type.starts_with("dict:null:");
}

/// Empty if Lance has no name for it.
std::string LogicalTypeOf(const DataType& type) {
  const auto of_struct = [&] { return type.field(0)->type()->storage_id() == Type::STRUCT; };
  switch (type.id()) {
    case Type::EXTENSION:
      return LogicalTypeOf(*checked_cast<const arrow::ExtensionType&>(type).storage_type());
    case Type::STRUCT:
      return "struct";
    case Type::MAP:
      return checked_cast<const arrow::MapType&>(type).keys_sorted() ? "" : "map";
    case Type::LIST:
      return of_struct() ? "list.struct" : "list";
    case Type::LARGE_LIST:
      return of_struct() ? "large_list.struct" : "large_list";
    case Type::FIXED_SIZE_LIST: {
      const arrow::Field& item = *type.field(0);
      const bool bfloat16 =
          item.type()->id() == Type::EXTENSION
              ? checked_cast<const arrow::ExtensionType&>(*item.type()).extension_name() ==
                    kBfloat16
              : MetadataFromArrow(item.metadata().get())[std::string(kExtensionName)] == kBfloat16;
      return "fixed_size_list:" +
             (bfloat16 ? std::string(kBfloat16) : LogicalTypeOf(*item.type())) + ":" +
             std::to_string(checked_cast<const arrow::FixedSizeListType&>(type).list_size());
    }
    case Type::DICTIONARY: {
      const auto& dictionary = checked_cast<const arrow::DictionaryType&>(type);
      const std::string value = LogicalTypeOf(*dictionary.value_type());
      // Lance could not parse the name again.
      if (value.find(':') != std::string::npos) return "";
      return "dict:" + value + ":" + LogicalTypeOf(*dictionary.index_type()) + ":false";
    }
    case Type::FIXED_SIZE_BINARY:
      return "fixed_size_binary:" + std::to_string(type.byte_width());
    case Type::DECIMAL128:
    case Type::DECIMAL256: {
      const auto& decimal = checked_cast<const arrow::DecimalType&>(type);
      return "decimal:" + std::to_string(type.bit_width()) + ":" +
             std::to_string(decimal.precision()) + ":" + std::to_string(decimal.scale());
    }
    case Type::TIMESTAMP: {
      const auto& timestamp = checked_cast<const arrow::TimestampType&>(type);
      return "timestamp:" + std::string(kUnits[timestamp.unit()]) + ":" +
             (timestamp.timezone().empty() ? "-" : timestamp.timezone());
    }
    default:
      for (const auto& [name, plain] : PlainTypes()) {
        if (plain->Equals(type)) return std::string(name);
      }
      return "";
  }
}

/// The parts of the stored message that only repeat the type.
std::string DerivedParts(const Field& field) {
  const Type::type id = field.type->id();
  const int encoding = id == Type::STRUCT               ? 0
                       : arrow::is_base_binary_like(id) ? 2
                       : id == Type::DICTIONARY         ? 3
                                                        : 1;
  proto::Writer out;
  out.Int(7, encoding);
  if (id == Type::DICTIONARY) out.Sub(8, "");
  return out.Finish();
}

Result<std::vector<Field>> ConvertFields(const arrow::FieldVector& fields);

Result<Field> ConvertField(const arrow::Field& source) {
  Field field{.name = source.name(),
              .logical_type = LogicalTypeOf(*source.type()),
              .nullable = source.nullable(),
              .metadata = MetadataFromArrow(source.metadata().get())};
  // Lance would take this for the field's id whenever it converts the schema from Arrow's form.
  field.metadata.erase("lance:field_id");
  const DataType* type = source.type().get();
  if (type->id() == Type::EXTENSION) {
    const auto& extension = checked_cast<const arrow::ExtensionType&>(*type);
    field.metadata[std::string(kExtensionName)] = extension.extension_name();
    field.metadata[std::string(kExtensionMetadata)] = extension.Serialize();
    type = extension.storage_type().get();
  }
  if (const std::string_view extension = field.Setting(kExtensionName);
      extension == kArrowJson
          ? field.logical_type == "string" || field.logical_type == "large_string"
          : extension == kLanceJson && type->id() == Type::LARGE_BINARY) {
    field.logical_type = "json";
    field.metadata[std::string(kExtensionName)] = kLanceJson;
  }
  if (type->id() != Type::FIXED_SIZE_LIST || type->field(0)->type()->storage_id() == Type::STRUCT) {
    ARROW_ASSIGN_OR_RAISE(field.children,
                          In(ConvertFields(type->fields()), "field '", field.name, "'"));
  }
  ARROW_RETURN_NOT_OK(In(CheckUtf8(field.metadata), "field '", field.name, "'"));
  if (const Status typed = field.UpdateType(); !typed.ok()) {
    if (HoldsNullType(field.logical_type)) return typed;
    return Status::NotImplemented("field '", field.name, "': Lance cannot store the type ",
                                  source.type()->ToString());
  }
  field.other = DerivedParts(field);
  StoreKeyMarks(field);
  return field;
}

Result<std::vector<Field>> ConvertFields(const arrow::FieldVector& fields) {
  std::vector<Field> converted;
  std::unordered_set<std::string_view> names;
  for (const auto& field : fields) {
    if (!names.insert(field->name()).second) {
      return Status::Invalid("two fields are named '", field->name(), "'");
    }
    ARROW_ASSIGN_OR_RAISE(converted.emplace_back(), ConvertField(*field));
  }
  return converted;
}

}  // namespace

Result<TypePtr> ParseLogicalType(std::string_view logical_type, arrow::FieldVector children) {
  if (logical_type == "struct") return arrow::struct_(children);
  if (children.empty()) {
    if (TypePtr type = ParseLeaf(logical_type, 0)) return type;
  } else if (children.size() == 1) {
    if (logical_type == "list" || logical_type == "list.struct") return arrow::list(children[0]);
    if (logical_type == "large_list" || logical_type == "large_list.struct") {
      return arrow::large_list(children[0]);
    }
    if (logical_type == "map") {
      if (auto map = arrow::MapType::Make(children[0]); map.ok()) return map;
    }
    std::string_view kind = logical_type;
    const int32_t size = Number(TakeLast(kind)).value_or(0);
    if (kind == "fixed_size_list:struct" && size > 0 && children[0]->type()->id() == Type::STRUCT) {
      return arrow::fixed_size_list(children[0], size);
    }
  }
  if (HoldsNullType(logical_type)) {
    return Status::NotImplemented(
        "Pennon does not support a fixed-size list or a dictionary of the null type ('",
        logical_type, "'); cast its items to another type");
  }
  return Status::NotImplemented("the type '", logical_type, "' with ", children.size(),
                                " child fields is not one that Pennon knows");
}

Result<std::vector<Field>> FieldsFromArrow(const arrow::FieldVector& fields) {
  ARROW_RETURN_NOT_OK(CheckNesting(fields));
  return ConvertFields(fields);
}

Metadata MetadataFromArrow(const arrow::KeyValueMetadata* metadata) {
  Metadata converted;
  for (int64_t i = 0; metadata != nullptr && i < metadata->size(); ++i) {
    converted[metadata->key(i)] = metadata->value(i);
  }
  return converted;
}

}  // namespace pennon::file
