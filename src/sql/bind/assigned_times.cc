#include "sql/bind/assigned_times.h"

#include "sql/characters.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

TypePtr InZoneOf(const TypePtr& column, const TypePtr& timestamp) {
  return arrow::timestamp(UnitOf(*timestamp), ZoneOf(*PlainType(column)));
}

}  // namespace

Result<NodePtr> BindCallFor(const TypePtr& column, std::string_view name, const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(NodePtr call, BindCall(name, args));
  if (!column || !Is(*PlainType(column), kTimestamp | kTime | kDuration)) return call;
  if (IsOneOf(name, "now current_timestamp")) {
    ARROW_ASSIGN_OR_RAISE(call, Cast(call, arrow::timestamp(UnitOf(*PlainType(column)))));
  } else if (name == "current_time" && Is(*PlainType(column), kTime)) {
    return Cast(call, PlainType(column));
  } else if (IsOneOf(name, "arrow_cast arrow_try_cast") && ZoneOf(*call->type).empty()) {
    return CastFor(column, args[0], call->type,
                   name == "arrow_cast" ? OnBadValue::kFail : OnBadValue::kNull);
  } else if (args.size() != 1 || !(name == "from_unixtime" || name.starts_with("to_timestamp"))) {
    return call;
  }
  const bool is_instant = args.empty() || Is(Plain(args[0]), kNumber);
  return is_instant ? Reinterpret(call, InZoneOf(column, call->type))
                    : CastFor(column, args[0], call->type);
}

Result<NodePtr> CastFor(const TypePtr& column, NodePtr value, const TypePtr& type,
                        OnBadValue on_bad_value) {
  if (!column || !Is(*type, kTimestamp)) return Cast(value, type, on_bad_value);
  // Cast straight to a zone, a date would be midnight in UTC.
  if (Is(Plain(value), kDate)) {
    ARROW_ASSIGN_OR_RAISE(value, Cast(value, type, on_bad_value));
  }
  return Cast(value, InZoneOf(column, type), on_bad_value);
}

arrow::TimeUnit::type LiteralUnitFor(const TypePtr& column, const Syntax& literal,
                                     arrow::TimeUnit::type unit) {
  constexpr int64_t kNanosPerMicro = 1000;
  if (!column || literal.kind != Syntax::Kind::kTypedLiteral) return unit;
  const std::string& text = literal.args[0].text;
  const Nanos nanos = ParseMoment(text).value_or(WrittenMoment{ParseTime(text).value_or(0)}).nanos;
  return nanos % kNanosPerMicro == 0 ? unit : arrow::TimeUnit::NANO;
}

}  // namespace pennon::sql
