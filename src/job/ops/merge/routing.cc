#include "job/ops/merge/routing.h"

namespace pennon::job {
namespace {

using Sections = std::map<int64_t, std::vector<SpillRange>>;

constexpr int64_t kRowsForATask = 4 << 20;
/// A task that builds the whole hash table must not spend most of its time on that.
constexpr int64_t kProbesForAKey = 2;
constexpr size_t kMostInputs = 1024;

int64_t CountPartitions(const Spec& spec, int64_t key_memory, int64_t source_rows,
                        std::span<const table::FragmentEntry> fragments) {
  const int64_t needed = CeilDiv(key_memory, spec.memory().ForMerge().keys);
  int64_t table_rows = 0;
  for (const table::FragmentEntry& entry : fragments) table_rows += entry.physical_rows();
  if (table_rows > kProbesForAKey * source_rows) return needed;
  // Or else one task would do all the matching.
  constexpr int64_t kQuickHashTable = 16 << 20;
  constexpr int64_t kMostForSpeed = 32;
  return std::max(needed, std::min(CeilDiv(key_memory, kQuickHashTable), kMostForSpeed));
}

std::vector<MergeTask> PlanSpilling(std::span<const SpillRange> keys, int64_t partitions,
                                    std::span<const table::FragmentEntry> fragments) {
  const MergeTask spill{.mode = MergeTask::Mode::kSpill, .partitions = partitions};
  std::vector<MergeTask> tasks = OverFragments(spill, kRowsForATask / 4, fragments);
  int64_t room = 0;
  for (const SpillRange& range : keys) {
    if (room <= 0 || tasks.back().source.ranges.size() == kMostInputs) {
      tasks.push_back(spill);
      room = kRowsForATask / 4;
    }
    tasks.back().source.ranges.push_back(range);
    room -= range.rows.size();
  }
  return tasks;
}

}  // namespace

std::vector<MergeTask> OverFragments(const MergeTask& model, int64_t rows,
                                     std::span<const table::FragmentEntry> fragments) {
  std::vector<MergeTask> tasks{model};
  int64_t room = rows;
  for (const table::FragmentEntry& entry : fragments) {
    if (room <= 0 || tasks.back().table.fragments.size() == kMostInputs) {
      tasks.push_back(model);
      room = rows;
    }
    tasks.back().table.fragments.push_back(entry);
    room -= entry.physical_rows();
  }
  return tasks;
}

std::vector<MergeTask> PlanMatching(const Spec& spec, std::span<const Run> runs,
                                    std::span<const table::FragmentEntry> fragments) {
  std::vector<SpillRange> keys;
  int64_t rows = 0;
  int64_t memory = 0;
  for (const Run& each : runs) {
    keys.push_back({each.index, {0, each.index.rows}, std::ssize(keys)});
    rows += each.index.rows;
    memory += each.key_memory;
  }
  const int64_t partitions = CountPartitions(spec, memory, rows, fragments);
  if (partitions > 1) return PlanSpilling(keys, partitions, fragments);
  return OverFragments({MergeTask::Mode::kMatch, {keys}},
                       std::max(kRowsForATask, kProbesForAKey * rows), fragments);
}

Result<std::vector<MergeTask>> PlanAfter(std::span<const MergeTask> done,
                                         std::span<const MergeDetails> results,
                                         std::span<const Run> runs) {
  const bool spilled = done[0].mode == MergeTask::Mode::kSpill;
  // The source's keys by partition, or the matches by run; and the table's keys.
  Sections own;
  Sections table;
  for (size_t i = 0; i < done.size(); ++i) {
    const bool of_table = spilled && !done[i].table.fragments.empty();
    for (const SpillFile& spill : results[i].spills) AddSections(spill, of_table ? table : own);
  }
  std::vector<MergeTask> tasks;
  for (auto& [id, ranges] : own) {
    if (spilled) {
      tasks.push_back({MergeTask::Mode::kMatch, {std::move(ranges)}, {std::move(table[id])}});
    } else if (id < std::ssize(runs)) {
      tasks.push_back({.mode = MergeTask::Mode::kRoute,
                       .source = {std::move(ranges)},
                       .values = runs[id].values});
    } else {
      return Corrupt("a match names a run that does not exist");
    }
  }
  return tasks;
}

}  // namespace pennon::job
