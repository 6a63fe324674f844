// Planning a merge: everything that can be checked is checked here, before the source is read.
#pragma once

#include "job/state/job.h"
#include "pennon/merge_options.h"

namespace pennon::job {

/// Begins a merge or a staged job, or finds it again. `schema` is that of the source. Only a staged
/// job's may declare columns that are not nullable, and leave out the keys. A merge without an id
/// has no record yet, since it needs none if it spills nothing.
Result<Job> OpenMergeJob(const table::Snapshot& head, const arrow::Schema& schema,
                         const StagedOptions& options, bool staged, bool dry_run);

}  // namespace pennon::job
