#include "sql/bind/clock.h"

#include <arrow/type.h>

#include "sql/characters.h"
#include "sql/eval/cast.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

bool IsClock(const Syntax& syntax) {
  if (syntax.kind == Syntax::Kind::kArithmetic) return std::ranges::any_of(syntax.args, IsClock);
  return syntax.kind == Syntax::Kind::kCall && IsOneOf(syntax.text, "now current_timestamp");
}

}  // namespace

NodePtr WithZoneIfClock(const Syntax& syntax, const NodePtr& node, const Nodes& operands) {
  if (!Is(node, kTimestamp) || !ZoneOf(*node->type).empty() || !IsClock(syntax)) return node;
  for (const NodePtr& operand : operands) {
    const std::string zone = ZoneOf(*PlainType(operand->type));
    if (!zone.empty()) return Reinterpret(node, arrow::timestamp(UnitOf(*node->type), zone));
  }
  return node;
}

}  // namespace pennon::sql
