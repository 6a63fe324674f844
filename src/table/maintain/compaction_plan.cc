#include "table/maintain/compaction_plan.h"

#include <algorithm>

#include "base/task.h"
#include "table/commit/indices.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

/// The share of a fragment's bytes that lies in columns which are no longer its own.
Result<double> DeadShare(const Storage& storage, const Fragment& fragment, const FieldIds& live) {
  int64_t total = 0;
  file::ColumnMap dead;
  for (const DataFile& file : fragment.files) {
    total += file.size;
    std::shared_ptr<const file::FileReader> reader;
    for (size_t i = 0; i < std::min(file.fields.size(), file.columns.size()); ++i) {
      if (live.contains(file.fields[i]) || file.columns[i] < 0) continue;
      if (!reader) {
        ARROW_ASSIGN_OR_RAISE(reader, OpenDataFile(storage, file));
        total += reader->bytes().size() - file.size;
      }
      dead[static_cast<int32_t>(dead.size())] = {reader, file.columns[i]};
    }
  }
  ARROW_RETURN_NOT_OK(file::LoadColumns(dead));
  double bytes = 0;
  for (const auto& [key, source] : dead)
    bytes += static_cast<double>(source.column->stored_bytes());
  return dead.empty() ? 0 : bytes / static_cast<double>(total);
}

struct Assessment {
  int64_t live_rows = 0;
  /// Whether it is worth rewriting even alone.
  bool wasteful = false;
};

Result<Assessment> Assess(const Storage& storage, const FragmentEntry& entry, const FieldIds& live,
                          const CompactionOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, CountLiveRows(storage, entry));
  const auto physical = static_cast<double>(entry.physical_rows());
  if (physical - static_cast<double>(rows) > options.materialize_deletions_threshold * physical) {
    return Assessment{rows, true};
  }
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const double dead, DeadShare(storage, fragment, live));
  return Assessment{rows, dead > options.dead_bytes_threshold};
}

}  // namespace

Result<std::vector<FragmentGroup>> PlanCompaction(const Snapshot& snapshot,
                                                  const CompactionOptions& options) {
  const int64_t target = options.target_rows_per_fragment;
  if (target < 1 || target > INT32_MAX)
    return Status::Invalid("target_rows_per_fragment must be from 1 to ", INT32_MAX);
  if (!(options.materialize_deletions_threshold >= 0) || !(options.dead_bytes_threshold >= 0)) {
    return Status::Invalid("a threshold cannot be negative");
  }
  ARROW_ASSIGN_OR_RAISE(const IndexRules rules, IndexRules::Of(snapshot, options));
  const std::vector<FragmentEntry>& fragments = snapshot.manifest().fragments;
  const FieldIds live = IdsOf(snapshot.schema().fields);
  std::vector<Assessment> assessments(fragments.size());
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(fragments), kAtOnce, [&](int64_t i) {
        ARROW_RETURN_NOT_OK(options.stop.Poll());
        return Assess(snapshot.storage(), fragments[i], live, options).Value(&assessments[i]);
      }));

  std::vector<FragmentGroup> groups;
  FragmentGroup group;
  Assessment sum;
  const auto close = [&] {
    if (group.size() > 1 || sum.wasteful) groups.push_back(std::move(group));
    group.clear();
    sum = {};
  };
  for (size_t i = 0; i < fragments.size(); ++i) {
    const auto& [rows, wasteful] = assessments[i];
    if ((rows >= target && !wasteful) || !rules.Allow({&fragments[i], 1})) {
      close();
      continue;
    }
    if (!group.empty() && !rules.Allow({&fragments[i - 1], 2})) close();
    group.push_back(fragments[i]);
    sum = {sum.live_rows + rows, sum.wasteful || wasteful};
    if (sum.live_rows >= target) close();
  }
  close();
  return groups;
}

Result<IndexRules> IndexRules::Of(const Snapshot& snapshot, const CompactionOptions& options) {
  const Manifest& manifest = snapshot.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(manifest, IdsOf(manifest.schema.fields)));
  ARROW_ASSIGN_OR_RAISE(auto coverage, IndexCoverage(snapshot.storage(), manifest));
  IndexRules rules;
  for (size_t i = 0; i < coverage.size(); ++i) {
    if (!coverage[i]) continue;
    rules.rules_.push_back(
        {*std::move(coverage[i]),
         options.compact_indexed || SurvivesCompaction(manifest, manifest.indices[i])});
  }
  return rules;
}

bool IndexRules::Allow(std::span<const FragmentEntry> group) const {
  return std::ranges::all_of(rules_, [&](const Rule& rule) {
    const auto inside = std::ranges::count_if(group, [&](const FragmentEntry& entry) {
      return rule.covered.Contains({entry.id(), entry.id() + 1});
    });
    return inside == 0 || (rule.may_move && inside == std::ssize(group));
  });
}

}  // namespace pennon::table
