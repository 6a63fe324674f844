#pragma once

#include "job/coordinator.h"
#include "pennon/maintenance_options.h"

namespace pennon::job {

struct Compacted {
  table::Snapshot snapshot;
  CompactionMetrics metrics;
};

/// Rewrites small and wasteful fragments, with one commit or none. A group of fragments that other
/// writers touch meanwhile is left as they made it; if that is so for all, it is a conflict.
Result<Compacted> Compact(const table::Snapshot& snapshot, const CompactionOptions& options,
                          const Executor& executor);

/// Runs what the operation exported, in any process.
Result<Output> RunCompactionTask(int64_t number, std::string_view task, TaskContext& context);

}  // namespace pennon::job
