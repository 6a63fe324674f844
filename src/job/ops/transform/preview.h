#pragma once

#include "job/ops/transform/planning.h"

namespace pennon::job {

/// See `pennon::Preview`. Of `request` it uses the transform, the columns and their schema.
Result<std::shared_ptr<arrow::Table>> Preview(const table::Snapshot& snapshot,
                                              const TransformRequest& request, int64_t rows,
                                              const JobOptions& options);

}  // namespace pennon::job
