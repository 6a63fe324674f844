#pragma once

#include <span>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::file {

/// Puts rows that were read in ascending order, each once, into the order of a take. `batches` hold
/// the distinct ones of `wanted`.
Result<std::shared_ptr<arrow::Table>> Reorder(const std::shared_ptr<arrow::Schema>& schema,
                                              const arrow::RecordBatchVector& batches,
                                              std::span<const int64_t> wanted);

}  // namespace pennon::file
