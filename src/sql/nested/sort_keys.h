// Gives each value a string of bytes, its key. The keys of one type are equal and ordered as their
// values are, so one comparison serves every type. Null is the least value, -0.0 equals 0.0, and
// NaN is the greatest number. Of two lists or structs, the first parts that differ decide.
#pragma once

#include <memory>

#include <arrow/array/array_binary.h>

#include "sql/eval/node.h"

namespace pennon::sql {

using SortKeys = std::shared_ptr<arrow::LargeBinaryArray>;

/// Refuses a type whose values have no order.
Status CheckOrdered(const TypePtr& type);

/// No key is null. The type must have passed `CheckOrdered`.
Result<SortKeys> SortKeysOf(const ArrayPtr& values, const Rows& rows);

/// The keys of `node`, but null where it is.
Result<NodePtr> SortKeyUnlessNull(const NodePtr& node);

}  // namespace pennon::sql
