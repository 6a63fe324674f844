// The jobs of a table, seen from outside: listing them, and cleaning up after them.
#pragma once

#include "pennon/job_options.h"
#include "pennon/maintenance_options.h"
#include "table/job_folder.h"

namespace pennon::job {

/// The jobs whose ids begin with `prefix`, which has only letters, digits, `-` and `_`.
Result<std::vector<table::JobFolder>> FindJobs(const table::Storage& storage,
                                               std::string_view prefix = {});

Result<std::vector<JobInfo>> ListJobs(const table::Snapshot& head);

/// As `table::CleanUp`. It also removes the jobs that can no longer resume, and the messages of
/// failed rows from old results.
Result<CleanupStats> CleanUp(const table::Snapshot& snapshot, const CleanupOptions& options);

}  // namespace pennon::job
