#include "sql/spelling/constants.h"

#include <map>

#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/string.h>

namespace pennon::sql {
namespace {

using arrow::Type;
using arrow::internal::JoinToString;

constexpr int kDigitsPerUnit = 3;

/// A bare number can take the type of the column beside it, which would round a fraction.
Result<std::string> SpellNumber(const arrow::Scalar& value) {
  const std::string text = value.ToString();
  if (arrow::is_floating(value.type->id()) || text == std::to_string(INT64_MIN)) {
    ARROW_ASSIGN_OR_RAISE(const std::string type, SpellCastType(*value.type));
    return JoinToString("CAST('", text, "' AS ", type, ")");
  }
  return JoinToString("(", text, ")");
}

}  // namespace

std::string Enclosed(std::string_view text, char mark) {
  std::string enclosed(1, mark);
  for (const char c : text) enclosed.append(c == mark ? 2 : 1, c);
  return enclosed + mark;
}

Result<std::string> SpellCastType(const arrow::DataType& type) {
  static const std::map<Type::type, std::string> kNames = {{Type::BOOL, "boolean"},
                                                           {Type::INT8, "tinyint"},
                                                           {Type::INT16, "smallint"},
                                                           {Type::INT32, "int"},
                                                           {Type::INT64, "bigint"},
                                                           {Type::UINT8, "tinyint unsigned"},
                                                           {Type::UINT16, "smallint unsigned"},
                                                           {Type::UINT32, "int unsigned"},
                                                           {Type::UINT64, "bigint unsigned"},
                                                           {Type::HALF_FLOAT, "float"},
                                                           {Type::FLOAT, "float"},
                                                           {Type::DOUBLE, "double"},
                                                           {Type::STRING, "string"},
                                                           {Type::LARGE_STRING, "string"},
                                                           {Type::BINARY, "binary"},
                                                           {Type::LARGE_BINARY, "binary"},
                                                           {Type::DATE32, "date"},
                                                           {Type::DATE64, "date"}};
  if (const auto named = kNames.find(type.id()); named != kNames.end()) return named->second;
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    return JoinToString("decimal(", decimal.precision(), ", ", decimal.scale(), ")");
  }
  if (arrow::is_time(type.id())) {
    const auto unit = static_cast<const arrow::TimeType&>(type).unit();
    return JoinToString("time(", kDigitsPerUnit * unit, ")");
  }
  if (type.id() == Type::TIMESTAMP) {
    const auto unit = static_cast<const arrow::TimestampType&>(type).unit();
    return JoinToString("timestamp(", kDigitsPerUnit * unit, ")");
  }
  return Status::NotImplemented("SQL has no name for the type ", type);
}

Result<std::string> SpellConstant(const arrow::Scalar& value) {
  if (!value.is_valid) return "NULL";
  const Type::type id = value.type->id();
  if (id == Type::BOOL) return value.ToString();
  if (arrow::is_numeric(id)) return SpellNumber(value);
  if (id == Type::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(const auto label,
                          static_cast<const arrow::DictionaryScalar&>(value).GetEncodedValue());
    return SpellConstant(*label);
  }
  if (id == Type::EXTENSION) {
    return SpellConstant(*static_cast<const arrow::ExtensionScalar&>(value).value);
  }
  if (arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ||
      id == Type::FIXED_SIZE_BINARY) {
    const std::string_view bytes = static_cast<const arrow::BaseBinaryScalar&>(value).view();
    if (arrow::is_string(id) || id == Type::STRING_VIEW) return Enclosed(bytes, '\'');
    return JoinToString("x'", arrow::HexEncode(bytes), "'");
  }
  if (id == Type::DURATION || id == Type::TIMESTAMP) {
    // By its number, since text has only the years from 0 to 9999.
    constexpr std::array kUnits{"Second", "Millisecond", "Microsecond", "Nanosecond"};
    std::string type;
    if (id == Type::DURATION) {
      type = JoinToString("Duration(",
                          kUnits[static_cast<const arrow::DurationType&>(*value.type).unit()], ")");
    } else {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(*value.type);
      const std::string& zone = timestamp.timezone();
      type = JoinToString("Timestamp(", kUnits[timestamp.unit()], ", ",
                          zone.empty() ? "None" : "Some(" + Enclosed(zone, '"') + ")", ")");
    }
    const int64_t count = *static_cast<const int64_t*>(
        static_cast<const arrow::internal::PrimitiveScalarBase&>(value).data());
    ARROW_ASSIGN_OR_RAISE(const std::string number, SpellNumber(arrow::Int64Scalar(count)));
    return JoinToString("arrow_cast(", number, ", ", Enclosed(type, '\''), ")");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string type, SpellCastType(*value.type));
  if (arrow::is_time(id)) return JoinToString("CAST('", value.ToString(), "' AS ", type, ")");
  return JoinToString(type, " '", value.ToString(), "'");
}

}  // namespace pennon::sql
