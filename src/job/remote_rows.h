// Writing and compacting, with the files made in other processes. Those write into a job's folder,
// from where the files of one attempt at each task are linked into the table.
#pragma once

#include "job/envelope.h"
#include "table/maintain/compact.h"

namespace pennon::job {

using WriteElsewhere = std::function<Result<std::vector<std::string>>(const std::string& job)>;

Result<table::Snapshot> WriteFromParts(const table::Storage& storage, const arrow::Schema& schema,
                                       const WriteElsewhere& write_parts,
                                       const WriteOptions& options);
/// The items of this result and of the next are fragments.
Result<TaskResult> WriteRows(const Envelope& job, arrow::RecordBatchReader& data,
                             const Access& access, const StopCheck& stop);

Result<table::Compacted> CompactElsewhere(const table::Snapshot& snapshot,
                                          const CompactionOptions& options,
                                          const Executor& executor);
Result<TaskResult> RunCompactionTask(const Envelope& job, std::string_view task,
                                     const Access& access, const StopCheck& stop);

}  // namespace pennon::job
