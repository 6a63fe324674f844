// Comparisons. As in Lance, -0.0 equals 0.0, and NaN equals itself and exceeds every number.
#pragma once

#include <cstdint>

#include "sql/eval/node.h"

namespace pennon::sql {

enum class Comparison : uint8_t { kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual };

Result<NodePtr> Compare(Comparison comparison, const NodePtr& left, const NodePtr& right);

/// Whether `value` equals one of `items`. Constant items are put in a hash set, once.
Result<NodePtr> InList(const NodePtr& value, const Nodes& items);

/// The values of constant nodes of one type.
Result<ArrayPtr> ArrayOfConstants(const Nodes& constants);

}  // namespace pennon::sql
