// The jobs of a table, seen from outside: listing them, and cleaning up after them.
#pragma once

#include "pennon/job_options.h"
#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::job {

Result<std::vector<JobInfo>> ListJobs(const table::Snapshot& head);

/// As `table::CleanUp`. It also removes the jobs that can no longer resume, and the messages of
/// failed rows from old results.
Result<CleanupStats> CleanUp(const table::Snapshot& snapshot, const CleanupOptions& options);

}  // namespace pennon::job
