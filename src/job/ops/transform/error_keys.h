#pragma once

#include "pennon/job_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// `JobResult::error_keys` for these live rows.
Result<std::shared_ptr<arrow::RecordBatch>> ReadErrorKeys(const table::Snapshot& head,
                                                          std::span<const RowError> errors);

}  // namespace pennon::job
