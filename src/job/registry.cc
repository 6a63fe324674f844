#include "job/registry.h"

#include <algorithm>
#include <charconv>

#include <arrow/type.h>
#include <arrow/util/string.h>

#include "file/fields_by_name.h"
#include "job/stored_result.h"

namespace pennon::job {
namespace {

using table::JobFolder;
using table::Snapshot;

/// The numbers at the start of a record's path below `directory`; none if it is not there.
std::vector<int64_t> NumbersOf(std::string path, std::string_view directory, size_t count) {
  std::vector<int64_t> numbers;
  if (!path.starts_with(directory)) return numbers;
  std::ranges::replace(path, '/', '-');
  const auto parts =
      arrow::internal::SplitString(std::string_view(path).substr(directory.size()), '-');
  for (size_t i = 0; i < std::min(count, parts.size()); ++i) {
    const std::string_view part = parts[i];
    if (std::from_chars(part.begin(), part.end(), numbers.emplace_back()).ec != std::errc())
      return {};
  }
  return numbers.size() == count ? numbers : std::vector<int64_t>();
}

/// From the names of its records alone, so it may count rows that other writers have since changed.
Result<JobInfo> Describe(const JobFolder& folder, const io::Location& place, const Snapshot& head) {
  ARROW_ASSIGN_OR_RAISE(const Charter charter, Charter::Of(folder));
  JobInfo info{
      .job_id = folder.id(), .operation = charter.operation, .version = folder.record().version};
  ARROW_ASSIGN_OR_RAISE(const auto files, place.store->ListTree(place.path));
  const std::string home = folder.record().nonce + "/";
  std::map<int64_t, RowSet> done;
  for (const auto& [path, status] : files) {
    info.updated = std::max(info.updated, status.modified);
    if (path != "job") info.bytes_held += status.size;
    if (const auto rows = NumbersOf(path, home + "parts/", 1); !rows.empty())
      info.rows_done += rows[0];
    if (const auto piece = NumbersOf(path, home + "receipts/", 3); !piece.empty()) {
      done[piece[0]] = done[piece[0]].Union(RowSet({piece[1], piece[2]}));
    }
  }
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    info.rows_total += entry.physical_rows();
    if (done.contains(entry.id())) info.rows_done += done[entry.id()].size();
  }
  const Result<std::optional<JobResult>> result = FindResult(folder, head);
  if (!result.ok() && KindOf(result.status()) == ErrorKind::kStorage) return result.status();
  if (result.ok() && *result) {
    info.committed = true;
    info.version = (*result)->version;
    info.rows_done = info.rows_total;
  }
  return info;
}

}  // namespace

Identity IdentityOf(const VersionRef& read_version, const BlobOptions& blobs) {
  std::string version;
  if (const auto* number = std::get_if<int64_t>(&read_version)) version = std::to_string(*number);
  if (const auto* tag = std::get_if<std::string>(&read_version)) version = *tag;
  return {
      {"read_version", version},
      {"external_blob_mode", blobs.external_blob_mode == ExternalBlobMode::kIngest ? "ingest" : ""},
      {"allow_external_blob_outside_bases", blobs.allow_external_blob_outside_bases ? "true" : ""}};
}

std::string Spell(std::span<const std::string> names) {
  return arrow::internal::JoinToString(
      "[", arrow::internal::JoinStrings(std::vector(names.begin(), names.end()), ", "), "]");
}

// In Lance's words for types, which unlike Arrow's do not change from one release to the next.
std::string Spell(const arrow::Schema& schema) {
  const Result<file::Schema> stored = file::Schema::FromArrow(schema);
  std::vector<std::string> parts;
  if (!stored.ok()) return schema.ToString();
  for (const file::Field& top : stored->fields) {
    top.ForEach([&](const file::Field& field) {
      parts.push_back(field.name + ": " + field.logical_type + (field.nullable ? "" : " not null"));
    });
  }
  return Spell(parts);
}

Result<std::optional<Outcome>> FindOutcome(const JobFolder& folder, const Snapshot& any,
                                           bool conclude) {
  ARROW_ASSIGN_OR_RAISE(Snapshot head, any.Latest());
  ARROW_ASSIGN_OR_RAISE(std::optional<JobResult> result, FindResult(folder, head));
  if (!result) return std::nullopt;
  if (conclude) ARROW_UNUSED(Conclude(folder, *result));  // Or else the next call does it.
  if (head.version() < result->version) {
    ARROW_ASSIGN_OR_RAISE(head, head.Latest());
  }
  return Outcome{*std::move(result), std::move(head)};
}

Result<Snapshot> StartOf(const JobFolder& folder, const Spec& spec, const Snapshot& any) {
  const int64_t began = folder.record().version;
  if (any.version() == began) return any;
  ARROW_ASSIGN_OR_RAISE(const table::VersionList list, table::ListVersions(any.storage()));
  const auto oldest = std::ranges::lower_bound(list.versions, began);
  if (oldest == list.versions.end()) {
    return CommitConflict("the table was deleted and made anew meanwhile");
  }
  ARROW_ASSIGN_OR_RAISE(Snapshot start, any.At(*oldest));
  // Ids get reused, so across a gap in the log only the name tells a field from its successor.
  const file::FieldsByName columns(start.schema().fields);
  for (const file::Field& field : spec.schema.fields) {
    const file::Field* now = columns.Find(field.name);
    if (now != nullptr && now->id == field.id) continue;
    return CommitConflict("another writer dropped, renamed or retyped column '", field.name, "'");
  }
  return start;
}

void NoteFailure(const JobFolder& folder) {
  const io::Location note = folder.home().root() / "failed";
  ARROW_UNUSED(note.store->Replace(note.path, {}, false));  // Or else the job must be aborted.
}

Result<std::optional<JobFolder>> FindSame(const table::Storage& storage, const std::string& id,
                                          const Charter& asked, bool dry_run) {
  if (id.empty()) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(auto folder, JobFolder::Find(storage, id));
  if (!folder) return folder;
  ARROW_ASSIGN_OR_RAISE(const Charter recorded, Charter::Of(*folder));
  const Status same = recorded.CheckSame(asked, id);
  if (same.ok()) return folder;
  const io::Location& home = folder->home().root();
  ARROW_ASSIGN_OR_RAISE(const auto files, home.store->ListTree(home.path));
  const auto any = [&](std::string_view start) {
    return std::ranges::any_of(files,
                               [&](const auto& file) { return file.path.starts_with(start); });
  };
  ARROW_ASSIGN_OR_RAISE(const auto result, folder->Recheck());
  if (!any("failed") || any("data/") || any("attempts/") || result) return same;
  if (!dry_run) ARROW_RETURN_NOT_OK(Abort(*folder));
  return std::nullopt;
}

Result<std::vector<JobInfo>> ListJobs(const Snapshot& head) {
  const io::Location jobs = head.storage().root() / table::kJobsDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto entries, jobs.store->List(jobs.path));
  std::vector<JobInfo> infos;
  for (const auto& [name, directory] : entries) {
    if (!directory) continue;
    ARROW_ASSIGN_OR_RAISE(const auto folder,
                          JobFolder::Find(head.storage(), JobFolder::IdOf(name)));
    if (!folder) continue;
    ARROW_ASSIGN_OR_RAISE(infos.emplace_back(), Describe(*folder, jobs / name, head));
  }
  std::ranges::sort(infos, {}, &JobInfo::job_id);
  return infos;
}

Result<JobFolder> FindJob(const table::Storage& storage, const std::string& id) {
  ARROW_ASSIGN_OR_RAISE(auto folder, JobFolder::Find(storage, id));
  if (folder) return *std::move(folder);
  return Status::Invalid(storage.root().name(), " has no job '", id, "'");
}

}  // namespace pennon::job
