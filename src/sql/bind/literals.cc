#include "sql/bind/literals.h"

#include <algorithm>
#include <array>

#include <arrow/api.h>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/eval/decimal.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"
#include "sql/json/values.h"

namespace pennon::sql {
namespace {

using Kind = Syntax::Kind;

NodePtr Number(std::string_view text) {
  if (const std::optional<__int128_t> whole = ParseInteger(text)) {
    if (const auto value = Narrow<int64_t>(*whole)) return Constant(arrow::MakeScalar(*value));
    if (const auto value = Narrow<uint64_t>(*whole)) return Constant(arrow::MakeScalar(*value));
  }
  return Constant(arrow::MakeScalar(ParseFloat<double>(text).value_or(0)));
}

Result<NodePtr> IntervalLiteral(const std::string& text) {
  ARROW_ASSIGN_OR_RAISE(const auto length, ParseInterval(text));
  return Constant(std::make_shared<arrow::MonthDayNanoIntervalScalar>(length));
}

Result<NodePtr> TypedLiteral(const std::string& text, const Syntax& type_name,
                             arrow::TimeUnit::type unit) {
  ARROW_ASSIGN_OR_RAISE(TypePtr type, BindType(type_name, unit));
  if (Is(*type, kTimestamp) && ParseMoment(text).value_or(WrittenMoment()).has_offset) {
    type = arrow::timestamp(UnitOf(*type), "+00:00");
  }
  ARROW_ASSIGN_OR_RAISE(NodePtr value, Cast(Constant(arrow::MakeScalar(text)), type));
  ARROW_RETURN_NOT_OK(value->certain_failure);
  return value;
}

struct NamedType {
  std::string_view name;
  const TypePtr& (*type)();
};

constexpr auto kNamedTypes = std::to_array<NamedType>({
    {"boolean", arrow::boolean},
    {"bool", arrow::boolean},
    {"tinyint", arrow::int8},
    {"smallint", arrow::int16},
    {"int", arrow::int32},
    {"integer", arrow::int32},
    {"bigint", arrow::int64},
    {"tinyint unsigned", arrow::uint8},
    {"smallint unsigned", arrow::uint16},
    {"int unsigned", arrow::uint32},
    {"integer unsigned", arrow::uint32},
    {"bigint unsigned", arrow::uint64},
    {"float", arrow::float32},
    {"real", arrow::float32},
    {"double", arrow::float64},
    {"double precision", arrow::float64},
    {"string", arrow::utf8},
    {"text", arrow::utf8},
    {"varchar", arrow::utf8},
    {"binary", arrow::binary},
    {"date", arrow::date32},
});

Status UnknownType(std::string_view name) {
  std::vector<std::string_view> names = {"decimal", "timestamp", "time", "jsonb"};
  for (const NamedType& type : kNamedTypes) names.push_back(type.name);
  const auto nearest = NearestName(name, names);
  if (!nearest) return Status::Invalid("unknown type ", Quoted(name));
  return Status::Invalid("unknown type ", Quoted(name), "; did you mean '", *nearest, "'?");
}

Result<TypePtr> MakeType(const std::string& name, const std::vector<int>& numbers,
                         arrow::TimeUnit::type unit) {
  if (IsOneOf(name, "decimal numeric")) {
    if (numbers.empty()) return arrow::decimal128(38, 10);
    if (numbers.size() > 2 || numbers[0] < 1 || numbers[0] > arrow::Decimal256Type::kMaxPrecision ||
        numbers.back() > numbers[0]) {
      return Status::Invalid("expected decimal(precision, scale), with up to 76 digits");
    }
    return MakeDecimal(numbers[0] > arrow::Decimal128Type::kMaxPrecision, numbers[0],
                       numbers.size() == 2 ? numbers[1] : 0);
  }
  if (IsOneOf(name, "timestamp datetime time")) {
    const int digits = numbers.empty() ? 3 * unit : numbers[0];
    if (numbers.size() > 1 || digits > 9 || digits % 3 != 0) {
      return Status::Invalid("the precision of a ", name, " is 0, 3, 6 or 9");
    }
    unit = static_cast<arrow::TimeUnit::type>(digits / 3);
    if (name != "time") return arrow::timestamp(unit);
    return digits < 6 ? arrow::time32(unit) : arrow::time64(unit);
  }
  if (IsOneOf(name, "json jsonb") && numbers.empty()) return JsonType();
  const auto* named = std::ranges::find(kNamedTypes, name, &NamedType::name);
  if (named == kNamedTypes.end()) return UnknownType(name);
  if (!numbers.empty()) return Status::Invalid("the type ", name, " takes no length");
  return named->type();
}

}  // namespace

Result<NodePtr> BindLiteral(const Syntax& literal, arrow::TimeUnit::type unit) {
  switch (literal.kind) {
    case Kind::kBoolean:
      return Constant(arrow::MakeScalar(literal.text == "true"));
    case Kind::kNumber:
      return Number(literal.text);
    case Kind::kString:
      return Constant(arrow::MakeScalar(literal.text));
    case Kind::kBytes:
      return Constant(std::make_shared<arrow::BinaryScalar>(literal.text));
    case Kind::kInterval:
      return IntervalLiteral(literal.text);
    case Kind::kTypedLiteral:
      return TypedLiteral(literal.args[0].text, literal.args[1], unit);
    default:
      return NullOf(arrow::null());
  }
}

Result<NodePtr> NumberAs(std::string_view number, const TypePtr& type) {
  NodePtr own = Number(number);
  if (!Is(*type, Is(own, kInteger) ? kNumber : kFloat)) return own;
  ARROW_ASSIGN_OR_RAISE(const NodePtr converted, Cast(own, type));
  return converted->constant ? converted : own;
}

Result<NodePtr> ExactNumber(std::string_view number) {
  NodePtr own = Number(number);
  const std::optional<WrittenDecimal> exact = ParseDecimal(number);
  if (Is(own, kInteger) || !exact) return own;
  const int precision = std::max({exact->precision, exact->scale, 1});
  if (precision > arrow::Decimal256Type::kMaxPrecision) return own;
  NodePtr wide = Constant(std::make_shared<arrow::Decimal256Scalar>(
      exact->value, arrow::decimal256(precision, exact->scale)));
  if (precision > arrow::Decimal128Type::kMaxPrecision) return wide;
  return Cast(wide, arrow::decimal128(precision, exact->scale));
}

Result<TypePtr> BindType(const Syntax& type, arrow::TimeUnit::type unit) {
  std::vector<int> numbers;
  for (const Syntax& arg : type.args) {
    const auto number = ParseInteger(arg.text);
    if (!number || !Narrow<int>(*number)) {
      return At(arg.offset, Status::Invalid("expected a count of digits"));
    }
    numbers.push_back(static_cast<int>(*number));
  }
  Result<TypePtr> result = MakeType(type.text, numbers, unit);
  return result.ok() ? result : At(type.offset, result.status());
}

}  // namespace pennon::sql
