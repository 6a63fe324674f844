#pragma once

#include "codec/compare.h"
#include "sql/eval/node.h"

namespace pennon::sql {

/// Whether `value` is in that order to a constant of its type, which is neither null nor NaN. It is
/// several times as quick as Arrow's kernels. Null for a type that `codec/compare.h` lacks.
NodePtr IsInOrder(const NodePtr& value, codec::Order order, const ScalarPtr& constant);

}  // namespace pennon::sql
