#include "job/staged/routing.h"

namespace pennon::job {
namespace {

using Step = StagedTask::Step;
using Sections = std::map<int64_t, std::vector<Excerpt>>;

constexpr int64_t kRowsForATask = 4 << 20;
/// A task that builds the whole hash table must not spend most of its time on that.
constexpr int64_t kProbesForAKey = 2;
constexpr size_t kMostInputs = 1024;

/// Copies of `model`, each with about `rows` rows of the table.
std::vector<StagedTask> OverFragments(const StagedTask& model, int64_t rows,
                                      std::span<const table::FragmentEntry> fragments) {
  std::vector<StagedTask> tasks{model};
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

int64_t CountPartitions(const Spec& spec, int64_t key_memory, int64_t source_rows,
                        std::span<const table::FragmentEntry> fragments) {
  const int64_t needed = CeilDiv(key_memory, TaskMemory(spec) / 2);
  int64_t table_rows = 0;
  for (const table::FragmentEntry& entry : fragments) table_rows += entry.physical_rows();
  if (table_rows > kProbesForAKey * source_rows) return needed;
  // Or else one task would do all the matching, in a hash table far larger than the caches.
  constexpr int64_t kQuickHashTable = 16 << 20;
  constexpr int64_t kMostForSpeed = 32;
  return std::max(needed, std::min(CeilDiv(key_memory, kQuickHashTable), kMostForSpeed));
}

Result<Sections> SectionsFrom(std::span<const StagedTask> tasks, const RunStagedTasks& run) {
  ARROW_ASSIGN_OR_RAISE(const auto results, run(tasks));
  Sections sections;
  proto::Parser parser;
  for (const TaskResult& result : results) {
    for (const std::string& item : result.items)
      AddSections(Sheet::Parse(parser.Parse(item)), sections);
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return sections;
}

Result<std::vector<StagedTask>> PlanPartitions(std::span<const Excerpt> keys, int64_t partitions,
                                               std::span<const table::FragmentEntry> fragments,
                                               const RunStagedTasks& run) {
  const StagedTask spill{.step = Step::kSpill, .partitions = partitions};
  std::vector<StagedTask> tasks;
  int64_t room = 0;
  for (const Excerpt& excerpt : keys) {
    if (room <= 0 || tasks.back().source.excerpts.size() == kMostInputs) {
      tasks.push_back(spill);
      room = kRowsForATask / 4;
    }
    tasks.back().source.excerpts.push_back(excerpt);
    room -= excerpt.rows.size();
  }
  ARROW_ASSIGN_OR_RAISE(Sections source, SectionsFrom(tasks, run));
  ARROW_ASSIGN_OR_RAISE(Sections table,
                        SectionsFrom(OverFragments(spill, kRowsForATask / 4, fragments), run));
  tasks.clear();
  for (auto& [partition, excerpts] : source) {
    tasks.push_back({Step::kMatch, {std::move(excerpts)}, {std::move(table[partition])}});
  }
  return tasks;
}

}  // namespace

Result<Routes> RouteKeys(const Spec& spec, std::span<const Run> runs,
                         std::span<const table::FragmentEntry> fragments,
                         const RunStagedTasks& run) {
  if (runs.empty()) return Routes();
  std::vector<Excerpt> keys;
  int64_t rows = 0;
  int64_t memory = 0;
  for (const Run& each : runs) {
    keys.push_back({each.index, {0, each.index.rows}, std::ssize(keys)});
    rows += each.index.rows;
    memory += each.key_memory;
  }
  const int64_t partitions = CountPartitions(spec, memory, rows, fragments);
  std::vector<StagedTask> tasks;
  if (partitions > 1) {
    ARROW_ASSIGN_OR_RAISE(tasks, PlanPartitions(keys, partitions, fragments, run));
  } else {
    tasks = OverFragments({Step::kMatch, {keys}}, std::max(kRowsForATask, kProbesForAKey * rows),
                          fragments);
  }
  ARROW_ASSIGN_OR_RAISE(Sections matches, SectionsFrom(tasks, run));
  tasks.clear();
  for (auto& [index, excerpts] : matches) {
    if (index >= std::ssize(runs)) return Corrupt("a match names a run that does not exist");
    tasks.push_back(
        {.step = Step::kRoute, .source = {std::move(excerpts)}, .values = runs[index].values});
  }
  ARROW_ASSIGN_OR_RAISE(const auto results, run(tasks));
  Routes routes;
  proto::Parser parser;
  for (const TaskResult& result : results) {
    for (const std::string& item : result.items)
      routes.runs.push_back(Run::Parse(parser.Parse(item)));
    routes.matched += result.costs.rows_updated;
  }
  ARROW_RETURN_NOT_OK(parser.Check("a task's result"));
  return routes;
}

}  // namespace pennon::job
