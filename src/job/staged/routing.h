// Turning runs with keys into runs with addresses, by tasks that each fit in memory.
//
// Each task matches all of the source's keys against some fragments. But if they do not fit, or are
// many and the table has few more, both sides are first spilled in partitions by their hashes, and
// each task matches one partition.
#pragma once

#include "job/staged/staged_task.h"

namespace pennon::job {

/// Runs tasks, and gives their results in any order, without the plan's name.
using RunStagedTasks = std::function<Result<std::vector<TaskResult>>(std::span<const StagedTask>)>;

struct Routes {
  std::vector<Run> runs;
  /// How many of the source's rows matched any.
  int64_t matched = 0;
};

Result<Routes> RouteKeys(const Spec& spec, std::span<const Run> runs,
                         std::span<const table::FragmentEntry> fragments,
                         const RunStagedTasks& run);

}  // namespace pennon::job
