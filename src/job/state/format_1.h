// Jobs that release 0.1.0 began have records of format 1. Those differ from today's in these ways:
//
// - All their data files lie in the job's folder. That is how a sheltered file looks once a cleanup
//   has removed it from the table's data directory, so nothing has to move.
// - A receipt has the size of its file's sidecars, and not their number.
// - New columns may carry marks of the table that they came from, and have no expected ids.
// - A result does not name its columns, nor say how many rows the table had, nor what a merge's
//   source was. So no source counts as the same.
//
// They can be listed and aborted as they are.
#pragma once

#include "job/state/job_record.h"
#include "table/job_folder.h"

namespace pennon::job {

/// Rewrites the records of such a job, after which that release refuses it. It can be repeated if
/// it is cut short. Any other job is given back as it is.
Result<table::JobFolder> MigrateFromFormat1(const table::JobFolder& job,
                                            const table::Snapshot& head);

/// The rows that the table had at a commit, also if its record does not say.
Result<int64_t> TableRowsOf(const CommitRecord& commit, const table::Snapshot& head);

}  // namespace pennon::job
