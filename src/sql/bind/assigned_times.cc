#include "sql/bind/assigned_times.h"

#include "sql/characters.h"
#include "sql/eval/cast.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"
#include "sql/functions/registry.h"

namespace pennon::sql {

Result<NodePtr> BindCallFor(const TypePtr& column, std::string_view name, const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(NodePtr call, BindCall(name, args));
  if (!column || !Is(*PlainType(column), kTimestamp | kTime | kDuration)) return call;
  if (IsOneOf(name, "now current_timestamp")) {
    ARROW_ASSIGN_OR_RAISE(call, Cast(call, arrow::timestamp(UnitOf(*PlainType(column)))));
  } else if (args.size() != 1 || !(name == "from_unixtime" || name.starts_with("to_timestamp"))) {
    return call;
  }
  const TypePtr zoned = CastTypeFor(column, call->type);
  const bool is_instant = args.empty() || Is(Plain(args[0]), kNumber);
  return is_instant ? Reinterpret(call, zoned) : Cast(args[0], zoned);
}

TypePtr CastTypeFor(const TypePtr& column, const TypePtr& type) {
  if (!column || !Is(*type, kTimestamp)) return type;
  return arrow::timestamp(UnitOf(*type), ZoneOf(*PlainType(column)));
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
