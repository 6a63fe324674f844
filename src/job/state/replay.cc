#include "job/state/replay.h"

#include <algorithm>

#include "job/state/commit_intent.h"
#include "table/commit/history.h"
#include "table/schema/field_paths.h"

namespace pennon::job {
namespace {

/// The oldest version, from `earliest` on, after which the log has no gap.
Result<table::Snapshot> StartOfUnbrokenLog(const table::Snapshot& head, int64_t earliest) {
  ARROW_ASSIGN_OR_RAISE(const table::VersionList list, table::ListVersions(head.storage()));
  int64_t first = head.version();
  while (first > earliest && std::ranges::binary_search(list.versions, first - 1)) --first;
  return first == head.version() ? head : head.At(first);
}

/// Whether files of the job still hold each of these columns somewhere. Without any, whether the
/// head has such a file at all.
Result<bool> HasOwnFiles(const table::JobFolder& job, std::span<const std::string> columns,
                         const table::Snapshot& head) {
  const std::string prefix = job.file_prefix();
  table::FieldIds held;
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (entry.bytes().find(prefix) == std::string_view::npos) continue;
    if (columns.empty()) return true;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    for (const table::DataFile& file : fragment.files) {
      if (file.path.starts_with(prefix)) held.insert(file.fields.begin(), file.fields.end());
    }
  }
  return !held.empty() && std::ranges::all_of(columns, [&](const std::string& name) {
    const table::FieldIds ids = table::IdsOf({table::FindField(head.schema().fields, name), 1});
    return std::ranges::any_of(ids, [&](int32_t id) { return held.contains(id); });
  });
}

/// A conflict unless the head still holds what the job committed.
Status CheckStillHeld(const table::JobFolder& job, const CommitRecord& commit,
                      const table::Snapshot& head) {
  const int64_t version = commit.result.version;
  if (head.version() < version) return CommitConflict("the table was deleted and made anew");
  for (const std::string& name : commit.columns) {
    if (table::FindField(head.schema().fields, name) != nullptr) continue;
    return CommitConflict("the table no longer has the column '", name, "'");
  }
  ARROW_ASSIGN_OR_RAISE(const bool has_own_files, HasOwnFiles(job, commit.columns, head));
  if (has_own_files) return Status::OK();

  ARROW_ASSIGN_OR_RAISE(const table::Snapshot start, StartOfUnbrokenLog(head, version));
  const bool wrote_files = !commit.columns.empty() && commit.result.fragments_written > 0;
  if (start.version() == version && wrote_files && !NamesFilesOf(start, job)) {
    return CommitConflict("the table was deleted and made anew");
  }
  table::History history(start);
  if (start.version() > version) ARROW_RETURN_NOT_OK(history.IncludeStart());
  ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
  // A record that names no columns may have written any.
  for (const file::Field& column : start.schema().fields) {
    const bool own = commit.columns.empty() || std::ranges::count(commit.columns, column.name) > 0;
    if (own && history.RestoredFrom(column.name).value_or(version) < version) {
      return CommitConflict("restore_columns has undone it in the column '", column.name, "'");
    }
    if (!own || !history.WasDropped(column.id)) continue;
    return CommitConflict("another writer dropped or retyped the column '", column.name, "'");
  }
  for (const std::string& path : commit.columns) {
    const file::Field* field = table::FindField(start.schema().fields, path);
    if (field == nullptr || !history.WasDropped(field->id)) continue;
    return CommitConflict("another writer dropped or retyped the field ", path);
  }
  if (start.version() <= version || NamesFilesOf(start, job)) return Status::OK();
  return CommitConflict("a cleanup has removed the versions that would show whether the table ",
                        "still has its values. If it has, nothing is left to do");
}

}  // namespace

Status CheckIsReplay(const table::JobFolder& job, const CommitRecord& commit,
                     std::optional<uint64_t> source_hash, const table::Snapshot& head) {
  Status status = source_hash.value_or(commit.source_hash) != commit.source_hash
                      ? CommitConflict("its source had other values than this one")
                      : CheckStillHeld(job, commit, head);
  if (status.ok() || KindOf(status) != ErrorKind::kCommitConflict) return status;
  return Status::Invalid("the job '", job.id(), "' already ran, with version ",
                         commit.result.version, " as its result, but ", status.message(),
                         ". To run it anew, abort the job or choose another job_id");
}

}  // namespace pennon::job
