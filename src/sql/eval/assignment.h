// Converts plain values to the type of the column that stores them. Unlike CAST, it never changes
// a value, except to round a float or to round a fraction to the nearest float. Text is read and
// written as CAST does. docs/values.md has the whole table.
#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

/// Refuses a pair of types for which `Assign` would refuse every value, and says why.
Status CheckAssignable(const TypePtr& from, const TypePtr& to);

/// The same values as `to`, or an error that shows the first one that `to` cannot hold. Neither
/// type may be a dictionary or an extension type, and some value must not be null.
Result<ArrayPtr> Assign(const ArrayPtr& values, const TypePtr& to, ExecContext* context);

}  // namespace pennon::sql
