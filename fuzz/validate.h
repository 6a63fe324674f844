#pragma once

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::fuzz {

/// Arrow's full validation, and that names are UTF-8. It leaves out the ranges of decimals, date64
/// and times, since Lance stores any value of those.
Status Validate(const arrow::Array& array, const arrow::Field& field, int64_t rows);

}  // namespace pennon::fuzz
