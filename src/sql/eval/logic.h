// Three-valued logic and choices. An operand fails only on rows that its value can still change.
#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

/// `node` as a boolean, or an error if it is something else. The operands of `And`, `Or`, `Not` and
/// `IsTrue`, and the conditions of `Case`, must be booleans.
Result<NodePtr> AsCondition(const NodePtr& node);

NodePtr And(Nodes terms);
NodePtr Or(Nodes terms);
NodePtr Not(const NodePtr& condition);

/// False where the condition is null.
NodePtr IsTrue(const NodePtr& condition);

/// For values of any type.
NodePtr IsNull(const NodePtr& node);

/// The result that belongs to the first true condition. The last result has no condition.
Result<NodePtr> Case(const Nodes& conditions, const Nodes& results);

/// The first value that is not null.
Result<NodePtr> Coalesce(const Nodes& values);

}  // namespace pennon::sql
