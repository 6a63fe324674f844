// The conversions by which Pennon stores every value, and reads Arrow's expressions.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"

namespace arrow::compute {
class Expression;
}

namespace pennon {

/// The same values as `type`, or an error that shows the first that `type` cannot hold, and its
/// row, counted from `first_row`. A struct's field that `values` lacks is null.
PENNON_EXPORT arrow::Result<std::shared_ptr<arrow::Array>> Convert(
    const std::shared_ptr<arrow::Array>& values, const std::shared_ptr<arrow::DataType>& type,
    int64_t first_row = 0);

/// The SQL for one of Arrow's expressions, such as a filter that a query engine pushes down.
/// Refuses, by name, a function that has no counterpart.
PENNON_EXPORT arrow::Result<std::string> ToSql(const arrow::compute::Expression& expression);

}  // namespace pennon
