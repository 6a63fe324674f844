#include "table/maintain/compaction_plan.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/form.h"
#include "table/commit/indices.h"
#include "table/maintain/rewrite_rows.h"
#include "table/maintain/waste.h"
#include "table/read/fragment_files.h"
#include "table/read/fragment_labels.h"

namespace pennon::table {
namespace {

int AssessedAtOnce(const Snapshot& snapshot) { return snapshot.storage().remote() ? 32 : 8; }

struct Assessment {
  FragmentEntry entry;
  int64_t live_rows = 0;
  /// Of its data files, and the share of that which its live rows have.
  double bytes = 0;
  double live_bytes = 0;
  /// Whether it is worth rewriting even alone.
  bool wasteful = false;
};

using Assessments = std::span<const Assessment>;

Result<Assessment> Assess(const Storage& storage, const FragmentEntry& entry, const FieldIds& live,
                          const FieldIds& blobs, const CompactionSettings& settings) {
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, CountLiveRows(storage, entry));
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  const int64_t physical = entry.physical_rows();
  Assessment found{entry, rows, BytesOfRows(fragment, physical), BytesOfRows(fragment, rows)};
  const auto data_files = std::ranges::count_if(fragment.files, [&](const DataFile& file) {
    return std::ranges::any_of(file.fields, [&](int32_t id) { return live.contains(id); });
  });
  found.wasteful = data_files > settings.most_data_files ||
                   double(physical - rows) > settings.most_deleted_share * double(physical);
  if (found.wasteful) return found;
  ARROW_ASSIGN_OR_RAISE(const double dead, DeadShare(storage, fragment, live, blobs));
  found.wasteful = dead > settings.most_dead_share;
  return found;
}

Result<std::vector<Assessment>> AssessAll(const Snapshot& snapshot,
                                          const CompactionSettings& settings,
                                          const StopCheck& stop) {
  const std::vector<FragmentEntry>& fragments = snapshot.manifest().fragments;
  const FieldIds live = IdsOf(snapshot.schema().fields);
  FieldIds blobs;
  for (const file::Field& field : snapshot.schema().fields) {
    if (file::HasBlobs(field)) blobs.merge(IdsOf({&field, 1}));
  }
  std::vector<Assessment> all(fragments.size());
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(all), AssessedAtOnce(snapshot), [&](int64_t i) {
        ARROW_RETURN_NOT_OK(stop.Poll());
        return Assess(snapshot.storage(), fragments[i], live, blobs, settings).Value(&all[i]);
      }));
  return all;
}

FragmentGroup EntriesOf(Assessments run) {
  FragmentGroup entries;
  for (const Assessment& each : run) entries.push_back(each.entry);
  return entries;
}

bool IsWorthRewriting(Assessments run) {
  return run.size() > 1 || std::ranges::any_of(run, &Assessment::wasteful);
}

/// The runs of neighbours that are worth rewriting together, and that `rules` allow.
std::vector<Assessments> FindRuns(Assessments all, const CompactionSettings& settings,
                                  const IndexRules& rules) {
  std::vector<Assessments> runs;
  int64_t rows = 0;
  double bytes = 0;
  bool open = false;
  for (size_t i = 0; i < all.size(); ++i) {
    const Assessment& next = all[i];
    const bool large =
        next.live_rows >= settings.target_rows || next.bytes >= double(settings.enough_bytes);
    if ((large && !next.wasteful) || !rules.Allow({&next.entry, 1})) {
      open = false;
      continue;
    }
    if (!open || rows >= settings.target_rows ||
        bytes + next.live_bytes > double(settings.most_bytes) ||
        !rules.Allow(EntriesOf(all.subspan(i - 1, 2)))) {
      runs.push_back(all.subspan(i, 0));
      rows = 0;
      bytes = 0;
    }
    open = true;
    runs.back() = {runs.back().data(), runs.back().size() + 1};
    rows += next.live_rows;
    bytes += next.live_bytes;
  }
  std::erase_if(runs, std::not_fn(IsWorthRewriting));
  return runs;
}

/// Counts the fragments that would be rewritten but for each index.
std::map<std::string, int64_t> CountHeldBack(Assessments all, const CompactionSettings& settings,
                                             const IndexRules& rules,
                                             std::span<const Assessments> runs) {
  std::set<const Assessment*> taken;
  for (const Assessments run : runs) {
    for (const Assessment& each : run) taken.insert(&each);
  }
  std::map<std::string, int64_t> held_back;
  for (const Assessments wanted : FindRuns(all, settings, IndexRules())) {
    const int64_t left =
        std::ranges::count_if(wanted, [&](const auto& each) { return !taken.contains(&each); });
    if (left == 0) continue;
    for (const std::string& index : rules.Objectors(EntriesOf(wanted))) held_back[index] += left;
  }
  return held_back;
}

/// Ends a group wherever the next fragment would bring more labels than a dictionary's keys can
/// number, and leaves out what is then not worth rewriting.
Result<std::vector<Assessments>> GroupsOf(const Snapshot& snapshot, Assessments run,
                                          const StopCheck& stop) {
  std::vector<Assessments> groups;
  while (!run.empty()) {
    FragmentLabels labels(snapshot.storage(), snapshot.schema().fields);
    size_t count = 0;
    for (; count < run.size(); ++count) {
      ARROW_RETURN_NOT_OK(stop.Poll());
      ARROW_ASSIGN_OR_RAISE(const bool fits, labels.Add(run[count].entry));
      if (!fits) break;
    }
    if (IsWorthRewriting(run.first(count))) groups.push_back(run.first(count));
    run = run.subspan(std::max<size_t>(count, 1));  // One may have too many labels even alone.
  }
  return groups;
}

/// The first of `groups`, as far as the settings' budgets reach.
std::vector<FragmentGroup> WithinBudget(std::span<const Assessments> groups,
                                        const CompactionSettings& settings) {
  std::vector<FragmentGroup> taken;
  int64_t fragments = 0;
  int64_t rows = 0;
  double bytes = 0;
  for (const Assessments group : groups) {
    for (const Assessment& each : group) {
      ++fragments;
      rows += each.live_rows;
      bytes += each.bytes;
    }
    const bool over = fragments > settings.budget_of_fragments || rows > settings.budget_of_rows ||
                      bytes > double(settings.budget_of_bytes);
    if (over && !(settings.soft_budget && taken.empty())) break;
    taken.push_back(EntriesOf(group));
  }
  return taken;
}

}  // namespace

Result<CompactionPlan> PlanCompaction(const Snapshot& snapshot, const CompactionSettings& settings,
                                      const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto rules, IndexRules::Of(snapshot, settings.compact_indexed));
  ARROW_ASSIGN_OR_RAISE(const auto all, AssessAll(snapshot, settings, stop));
  const std::vector<Assessments> runs = FindRuns(all, settings, rules);
  std::vector<std::vector<Assessments>> found(runs.size());
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(runs), AssessedAtOnce(snapshot),
                  [&](int64_t i) { return GroupsOf(snapshot, runs[i], stop).Value(&found[i]); }));
  std::vector<Assessments> groups;
  for (const auto& some : found) std::ranges::copy(some, std::back_inserter(groups));
  return CompactionPlan{WithinBudget(groups, settings), CountHeldBack(all, settings, rules, runs)};
}

Result<IndexRules> IndexRules::Of(const Snapshot& snapshot, bool compact_indexed) {
  const Manifest& manifest = snapshot.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(manifest, IdsOf(manifest.schema.fields)));
  ARROW_ASSIGN_OR_RAISE(auto coverage, IndexCoverage(snapshot.storage(), manifest));
  IndexRules rules;
  for (size_t i = 0; i < coverage.size(); ++i) {
    if (!coverage[i]) continue;
    const Index& index = manifest.indices[i];
    rules.rules_.push_back({index.name, *std::move(coverage[i]),
                            compact_indexed || SurvivesCompaction(manifest, index)});
  }
  return rules;
}

std::set<std::string> IndexRules::Objectors(std::span<const FragmentEntry> group) const {
  std::set<std::string> names;
  for (const Rule& rule : rules_) {
    const auto inside = std::ranges::count_if(group, [&](const FragmentEntry& entry) {
      return rule.covered.Contains({entry.id(), entry.id() + 1});
    });
    if (inside > 0 && !(rule.may_move && inside == std::ssize(group))) names.insert(rule.index);
  }
  return names;
}

}  // namespace pennon::table
