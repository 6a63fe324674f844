#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::sql {

/// The exact names of a column and, below it, of the struct fields that lead to a nested one.
using ColumnPath = std::vector<std::string>;

/// Resolves a name from a list of columns, such as `label`, `point.x` or "`a.b`.c". The exact name
/// of a top-level column always works, whatever characters it has. An unknown name gives an error
/// that suggests the nearest one.
Result<ColumnPath> ResolveColumn(std::string_view name, const arrow::Schema& schema);

/// The one field called `name`. Unless `exact`, a name that no field has may differ in ASCII case.
Result<std::shared_ptr<arrow::Field>> FindField(std::string_view name, bool exact,
                                                const arrow::FieldVector& fields);

/// The same, among the fields of a struct.
Result<std::shared_ptr<arrow::Field>> FindField(std::string_view name, bool exact,
                                                const arrow::DataType& parent);

/// The error for a `name` that none of `candidates` has. It suggests the nearest name.
Status UnknownColumn(std::string_view name, const arrow::FieldVector& candidates);

}  // namespace pennon::sql
