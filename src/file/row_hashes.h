// Hashes of logical values. They do not depend on how an array is sliced, chunked or encoded: a
// dictionary hashes as its values, and the kinds of string and of list hash alike. Job records
// store them, so they must never change.
#pragma once

#include <span>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::file {

/// The hash of a null, of any type.
inline constexpr uint64_t kNullHash = 0;

/// One hash for each row.
Result<std::vector<uint64_t>> HashRows(const arrow::Array& values);

/// One hash for each of `rows` rows, of all the columns in their order.
Result<std::vector<uint64_t>> HashRows(const arrow::ArrayVector& columns, int64_t rows);

}  // namespace pennon::file
