// The clock beside timestamps that have a zone. `now()` gives UTC in a timestamp without a zone, as
// in Lance, and such a timestamp would be taken for a local time of the other operand's zone.
#pragma once

#include "sql/eval/node.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {

/// `node` is bound from `syntax`, and is one of `operands`. If it is the clock, perhaps moved by an
/// interval, it gets the zone of the first operand that has one, and keeps its instant.
NodePtr WithZoneIfClock(const Syntax& syntax, const NodePtr& node, const Nodes& operands);

}  // namespace pennon::sql
