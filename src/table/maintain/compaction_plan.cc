#include "table/maintain/compaction_plan.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/extents.h"
#include "file/formats.h"
#include "table/commit/indices.h"
#include "table/read/fragment_files.h"
#include "table/read/fragment_labels.h"

namespace pennon::table {
namespace {

struct Waste {
  double dead = 0;
  double total = 0;
};

/// Adds a data file's blobs: those of its dead columns, and whatever no live one uses of its
/// sidecars.
Status AddBlobWaste(const std::shared_ptr<const file::FileReader>& reader, const DataFile& entry,
                    const FieldIds& live, Waste& waste) {
  ARROW_ASSIGN_OR_RAISE(const file::Descriptor own, reader->ReadDescriptor());
  if (std::ranges::none_of(own.schema.fields, file::HasBlobs)) return Status::OK();
  file::ColumnMap columns;
  for (const int32_t id : file::ColumnIds(own.schema.fields, reader->version())) {
    columns.emplace(id, file::ColumnSource{reader, static_cast<int32_t>(columns.size())});
  }
  ARROW_RETURN_NOT_OK(file::LoadColumns(columns));
  std::set<int32_t> live_columns;
  for (size_t i = 0; i < std::min(entry.fields.size(), entry.columns.size()); ++i) {
    if (live.contains(entry.fields[i])) live_columns.insert(entry.columns[i]);
  }
  const auto count = [&](const file::ColumnSource& source, const file::BlobDescriptor& blob) {
    const bool used = live_columns.contains(source.index);
    if (blob.kind == file::BlobDescriptor::Kind::kInline && !used) waste.dead += double(blob.size);
    if (blob.in_sidecar() && used) waste.dead -= double(blob.size);
  };
  for (const file::Field& field : own.schema.fields) {
    if (!file::HasBlobs(field)) continue;
    ARROW_RETURN_NOT_OK(file::VisitBlobs(field, columns, own.rows, RowSet({0, own.rows}), count));
  }
  const io::Location folder = file::SidecarFolder(reader->location());
  ARROW_ASSIGN_OR_RAISE(const auto sidecars, folder.store->ListTree(folder.path));
  for (const io::TreeEntry& sidecar : sidecars) {
    waste.dead += double(sidecar.status.size);
    waste.total += double(sidecar.status.size);
  }
  return Status::OK();
}

/// The share of a fragment's bytes that lies in columns or blobs which are no longer its own.
Result<double> DeadShare(const Storage& storage, const Fragment& fragment, const FieldIds& live,
                         const FieldIds& blobs) {
  Waste waste;
  for (const DataFile& file : fragment.files) {
    file::ColumnMap dead;
    bool has_blobs = false;
    for (size_t i = 0; i < std::min(file.fields.size(), file.columns.size()); ++i) {
      has_blobs = has_blobs || blobs.contains(file.fields[i]);
      if (live.contains(file.fields[i]) || file.columns[i] < 0) continue;
      dead[file.columns[i]].index = file.columns[i];
    }
    if (dead.empty() && !has_blobs) {
      waste.total += double(file.size);
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto reader, OpenDataFile(storage, file));
    waste.total += double(reader->bytes().size());
    for (auto& [index, source] : dead) source.file = reader;
    ARROW_RETURN_NOT_OK(file::LoadColumns(dead));
    for (const auto& [index, source] : dead) waste.dead += double(source.column->stored_bytes());
    ARROW_RETURN_NOT_OK(AddBlobWaste(reader, file, live, waste));
  }
  return waste.dead / std::max(waste.total, 1.0);
}

struct Assessment {
  int64_t live_rows = 0;
  /// Whether it is worth rewriting even alone.
  bool wasteful = false;
};

Result<Assessment> Assess(const Storage& storage, const FragmentEntry& entry, const FieldIds& live,
                          const FieldIds& blobs, const CompactionOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const int64_t rows, CountLiveRows(storage, entry));
  const auto physical = static_cast<double>(entry.physical_rows());
  if (physical - static_cast<double>(rows) > options.materialize_deletions_threshold * physical) {
    return Assessment{rows, true};
  }
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const double dead, DeadShare(storage, fragment, live, blobs));
  return Assessment{rows, dead > options.dead_bytes_threshold};
}

/// Neighbouring fragments, and which of them are worth rewriting even alone.
using Run = std::vector<std::pair<FragmentEntry, bool>>;

/// Ends a group wherever the next fragment would bring more labels than a dictionary's keys can
/// number, and leaves out what is then not worth rewriting.
Result<std::vector<FragmentGroup>> GroupsOf(const Snapshot& snapshot, const Run& run,
                                            const StopCheck& stop) {
  if (run.size() == 1 && !run[0].second) return std::vector<FragmentGroup>();
  std::vector<FragmentGroup> groups;
  for (auto next = run.begin(); next != run.end();) {
    FragmentLabels labels(snapshot.storage(), snapshot.schema().fields);
    FragmentGroup group;
    bool wasteful = false;
    for (; next != run.end(); ++next) {
      ARROW_RETURN_NOT_OK(stop.Poll());
      ARROW_ASSIGN_OR_RAISE(const bool fits, labels.Add(next->first));
      if (!fits) break;
      group.push_back(next->first);
      wasteful = wasteful || next->second;
    }
    if (group.empty()) ++next;  // It has too many labels even alone.
    if (group.size() > 1 || wasteful) groups.push_back(std::move(group));
  }
  return groups;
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
  FieldIds blobs;
  for (const file::Field& field : snapshot.schema().fields) {
    if (file::HasBlobs(field)) blobs.merge(IdsOf({&field, 1}));
  }
  std::vector<Assessment> assessments(fragments.size());
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(fragments), kAtOnce, [&](int64_t i) {
        ARROW_RETURN_NOT_OK(options.stop.Poll());
        return Assess(snapshot.storage(), fragments[i], live, blobs, options)
            .Value(&assessments[i]);
      }));

  std::vector<Run> runs;
  int64_t run_rows = target;  // The last run is closed once it has this many.
  for (size_t i = 0; i < fragments.size(); ++i) {
    const auto& [rows, wasteful] = assessments[i];
    if ((rows >= target && !wasteful) || !rules.Allow({&fragments[i], 1})) {
      run_rows = target;
      continue;
    }
    if (run_rows >= target || !rules.Allow({&fragments[i - 1], 2})) {
      runs.emplace_back();
      run_rows = 0;
    }
    runs.back().emplace_back(fragments[i], wasteful);
    run_rows += rows;
  }
  std::vector<std::vector<FragmentGroup>> found(runs.size());
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(runs), kAtOnce, [&](int64_t i) {
    return GroupsOf(snapshot, runs[i], options.stop).Value(&found[i]);
  }));
  std::vector<FragmentGroup> groups;
  for (auto& some : found) std::ranges::move(some, std::back_inserter(groups));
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
