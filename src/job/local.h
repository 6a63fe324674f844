// Jobs on the threads of one process.
#pragma once

#include "job/plan.h"

namespace pennon::job {

struct Outcome {
  JobResult result;
  /// The version that `result` names.
  table::Snapshot snapshot;
};

/// Opens `options.read_version`, with a metadata cache that fits `options.memory_limit`.
Result<table::Snapshot> OpenForJob(const std::string& uri, const JobOptions& options);

Result<Outcome> RunTransform(const table::Snapshot& snapshot, const Request& request,
                             const JobOptions& options);

}  // namespace pennon::job
