// Creating, appending to or overwriting a table, with the files made in other processes.
#pragma once

#include "job/coordinator.h"

namespace pennon::job {

/// Has `WriteRows` called for the job that these bytes stand for, and gives the results in order.
using WriteElsewhere = std::function<Result<std::vector<std::string>>(const std::string& job)>;

Result<table::Snapshot> WriteFromParts(const table::Storage& storage, const arrow::Schema& schema,
                                       const WriteElsewhere& write_parts,
                                       const WriteOptions& options);

Result<Output> WriteRows(arrow::RecordBatchReader& data, TaskContext& context);

}  // namespace pennon::job
