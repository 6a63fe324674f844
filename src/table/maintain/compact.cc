#include "table/maintain/compact.h"

#include <algorithm>

#include "file/formats.h"
#include "table/commit/history.h"
#include "table/commit/row_changes.h"
#include "table/lease.h"
#include "table/maintain/compaction_plan.h"
#include "table/read/fragment_files.h"
#include "table/write/data_writer.h"

namespace pennon::table {
namespace {

/// The columns that any of `fragments` stores. The others stay null without taking space.
std::vector<file::Field> StoredFields(const std::vector<file::Field>& all,
                                      std::span<const Fragment> fragments) {
  FieldIds stored;
  for (const Fragment& fragment : fragments) {
    for (const DataFile& file : fragment.files)
      stored.insert(file.fields.begin(), file.fields.end());
  }
  std::vector<file::Field> fields;
  std::ranges::copy_if(all, std::back_inserter(fields), [&](const file::Field& field) {
    return std::ranges::any_of(IdsOf({&field, 1}), [&](int32_t id) { return stored.contains(id); });
  });
  return fields.empty() ? all : fields;
}

/// A new fragment in the making.
class Output {
 public:
  explicit Output(DataWriter writer) : writer_(std::move(writer)) {}

  int64_t rows() const { return writer_.rows(); }

  Status Carry(const Storage& storage, const Fragment& source, const RowSet& rows) {
    ARROW_RETURN_NOT_OK(writer_.Carry(storage, source, rows));
    if (!source.row_ids) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const RowSequence ids, ReadRowIds(storage, source));
    ARROW_ASSIGN_OR_RAISE(const RowSequence updated,
                          ReadRowVersions(storage, source, source.updated_at));
    ARROW_ASSIGN_OR_RAISE(const RowSequence created,
                          ReadRowVersions(storage, source, source.created_at));
    for (const Range range : rows.ranges()) {
      ids_.Append(ids, range);
      updated_at_.Append(updated, range);
      created_at_.Append(created, range);
    }
    return Status::OK();
  }

  Result<Fragment> Finish() {
    Fragment fragment{.physical_rows = rows()};
    ARROW_ASSIGN_OR_RAISE(fragment.files.emplace_back(), writer_.Finish(rows()));
    if (ids_.size() > 0) {
      fragment.row_ids = {.bytes = ids_.Serialize()};
      fragment.updated_at = {.bytes = updated_at_.Serialize()};
      fragment.created_at = {.bytes = created_at_.Serialize()};
    }
    return fragment;
  }

 private:
  DataWriter writer_;
  RowSequence ids_ = RowSequence::Ids();
  RowSequence updated_at_ = RowSequence::Versions();
  RowSequence created_at_ = RowSequence::Versions();
};

/// Drops the groups that no longer stand at `head`, with their files.
Status KeepUntouched(const Snapshot& head, const CompactionOptions& options,
                     std::vector<RewriteGroup>& groups, io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const IndexRules rules, IndexRules::Of(head, options));
  const auto unchanged = [&](const FragmentEntry& entry) {
    const FragmentEntry* now = head.manifest().FindFragment(entry.id());
    return now != nullptr && now->bytes() == entry.bytes();
  };
  for (RewriteGroup& group : std::exchange(groups, {})) {
    if (std::ranges::all_of(group.before, unchanged) && rules.Allow(group.before)) {
      groups.push_back(std::move(group));
      continue;
    }
    for (const Fragment& fragment : group.after) {
      ARROW_RETURN_NOT_OK(DiscardDataFile(head.storage(), fragment.files[0], files));
    }
  }
  return groups.empty()
             ? CommitConflict("other writers changed the fragments that were being compacted")
             : Status::OK();
}

Result<CompactionMetrics> MetricsOf(std::span<const RewriteGroup> groups) {
  CompactionMetrics metrics;
  for (const auto& [before, after] : groups) {
    metrics.fragments_removed += std::ssize(before);
    metrics.files_added = metrics.fragments_added += std::ssize(after);
    for (const FragmentEntry& entry : before) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
      metrics.files_removed += std::ssize(fragment.files) + (fragment.deletions ? 1 : 0);
    }
  }
  return metrics;
}

}  // namespace

Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group, int64_t target_rows,
                                          io::UncommittedFiles& files) {
  const Storage& storage = settings.storage;
  std::vector<Fragment> sources;
  int64_t left = 0;
  for (const FragmentEntry& entry : group) {
    ARROW_ASSIGN_OR_RAISE(sources.emplace_back(), entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const int64_t live, CountLiveRows(storage, entry));
    left += live;
  }
  settings.fields = StoredFields(settings.fields, sources);
  ARROW_RETURN_NOT_OK(file::CheckStorable(settings.fields, settings.options.version));
  // Even shares, so that no small fragment is left over.
  const int64_t share = CeilDiv(left, std::max<int64_t>(1, left / target_rows));
  std::vector<Fragment> made;
  std::optional<Output> output;
  for (const Fragment& source : sources) {
    ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, source));
    const RowSet live = deleted->Complement({0, source.physical_rows});
    for (RowSet rows; rows.bounds().end < live.bounds().end;) {
      if (!output) {
        ARROW_ASSIGN_OR_RAISE(DataWriter writer, DataWriter::Create(settings, files));
        output.emplace(std::move(writer));
      }
      rows = live.From(rows.bounds().end, share - output->rows());
      ARROW_RETURN_NOT_OK(output->Carry(storage, source, rows));
      left -= rows.size();
      if (output->rows() < share && left > 0) continue;
      ARROW_ASSIGN_OR_RAISE(made.emplace_back(), output->Finish());
      output.reset();
    }
  }
  return made;
}

Result<Compacted> Compact(const Snapshot& snapshot, const CompactionOptions& options,
                          const RewriteAll& elsewhere) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_ASSIGN_OR_RAISE(std::vector<FragmentGroup> planned, PlanCompaction(snapshot, options));
  if (planned.empty()) return Compacted{snapshot};
  ARROW_ASSIGN_OR_RAISE(const auto lease, Lease::Take(snapshot));
  io::UncommittedFiles files;
  std::vector<RewriteGroup> groups;
  for (FragmentGroup& group : planned) groups.push_back({std::move(group)});
  const DataSettings settings{snapshot.storage(),
                              snapshot.schema().fields,
                              {.version = snapshot.manifest().file_version, .stop = options.stop}};
  const auto rewrite = [&](int64_t i) {
    return RewriteRows(settings, groups[i].before, options.target_rows_per_fragment, files)
        .Value(&groups[i].after);
  };
  constexpr int kMostAtOnce = 4;
  ARROW_RETURN_NOT_OK(elsewhere ? elsewhere(groups, files)
                                : ParallelFor(Threads::kWaiting, std::ssize(groups),
                                              std::min(Cores(), kMostAtOnce), rewrite));

  History history(snapshot);
  CompactionMetrics metrics;
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
    ARROW_RETURN_NOT_OK(history.CheckFields(snapshot.schema().fields, true));
    ARROW_RETURN_NOT_OK(KeepUntouched(head, options, groups, files));
    ARROW_ASSIGN_OR_RAISE(metrics, MetricsOf(groups));
    return Rewrite(head, groups, metrics.indices_pruned);
  };
  ARROW_ASSIGN_OR_RAISE(Snapshot committed, Commit(snapshot, derive, files, options.stop));
  return Compacted{std::move(committed), metrics};
}

}  // namespace pennon::table
