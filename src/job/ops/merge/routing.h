// Turning runs with keys into runs with addresses, by tasks that each fit in memory.
//
// Each task matches all of the source's keys against some fragments. But if they do not fit, or are
// many and the table has few more, both sides are first spilled in partitions by their hashes, and
// each task matches one partition. Then a task for each run puts its matches in order.
#pragma once

#include "job/ops/merge/merge_task.h"

namespace pennon::job {

/// Copies of `model`, each with about `rows` rows of the table.
std::vector<MergeTask> OverFragments(const MergeTask& model, int64_t rows,
                                     std::span<const table::FragmentEntry> fragments);

/// The tasks that spill keys, or else those that match them.
std::vector<MergeTask> PlanMatching(const Spec& spec, std::span<const Run> runs,
                                    std::span<const table::FragmentEntry> fragments);

/// The tasks that follow those that spilled or matched keys. `results` has one for each of `done`.
Result<std::vector<MergeTask>> PlanAfter(std::span<const MergeTask> done,
                                         std::span<const MergeDetails> results,
                                         std::span<const Run> runs);

}  // namespace pennon::job
