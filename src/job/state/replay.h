#pragma once

#include "job/state/job_record.h"
#include "table/job_folder.h"

namespace pennon::job {

/// A call of a job that has committed is a replay only if it would have nothing to do: the table
/// must still hold that commit, and the call must bring the same values. Anything else is refused.
Status CheckIsReplay(const table::JobFolder& job, const CommitRecord& commit,
                     std::optional<uint64_t> source_hash, const table::Snapshot& head);

}  // namespace pennon::job
