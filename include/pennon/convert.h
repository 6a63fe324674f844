// The conversion by which Pennon stores every value, for programs that prepare data.
#pragma once

#include <cstdint>
#include <memory>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"

namespace pennon {

/// The same values as `type`, or an error that shows the first that `type` cannot hold, and its
/// row, counted from `first_row`. A struct's field that `values` lacks is null.
PENNON_EXPORT arrow::Result<std::shared_ptr<arrow::Array>> Convert(
    const std::shared_ptr<arrow::Array>& values, const std::shared_ptr<arrow::DataType>& type,
    int64_t first_row = 0);

}  // namespace pennon
