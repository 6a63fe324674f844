#include "job/state/registry.h"

#include <algorithm>
#include <charconv>

#include <arrow/util/string.h>

#include "job/state/checkpoint.h"
#include "job/state/commit_intent.h"
#include "job/state/format_1.h"
#include "table/job_files.h"
#include "table/maintain/cleanup.h"

namespace pennon::job {
namespace {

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

/// Mostly from the names of its records, so it may count rows that other writers have since
/// changed.
Result<JobInfo> DescribeJob(const table::JobFolder& job, const table::Snapshot& head) {
  ARROW_ASSIGN_OR_RAISE(const JobDefinition definition, DefinitionOf(job));
  JobInfo info{
      .job_id = job.id(), .operation = definition.operation, .version = job.record().version};
  const io::Location place = job.location();
  ARROW_ASSIGN_OR_RAISE(const auto files, place.store->ListTree(place.path));
  const std::string home = job.record().nonce + "/";
  std::map<int64_t, RowSet> done;
  std::set<int64_t> with_open_rows;
  table::FileNames paths;
  for (const auto& [path, status] : files) {
    paths.insert(path);
    info.updated = std::max(info.updated, status.modified);
    if (path != "job" && path != home + "start") info.bytes_held += status.size;
    if (const auto rows = NumbersOf(path, home + "parts/", 1); !rows.empty()) {
      info.rows_done += rows[0];
    }
    const auto piece = NumbersOf(path, home + "receipts/", 3);
    if (piece.empty()) continue;
    if (path.ends_with(".open")) {
      with_open_rows.insert(piece[0]);
    } else {
      done[piece[0]] = done[piece[0]].Union(RowSet({piece[1], piece[2]}));
    }
  }
  for (const int64_t id : with_open_rows) {
    ARROW_ASSIGN_OR_RAISE(const auto receipts, ReadReceipts(job, id));
    for (const Receipt& receipt : receipts) done[id] = done[id].Union(receipt.Answered());
  }
  const auto commit = FindCommit(job, head);
  if (!commit.ok() && KindOf(commit.status()) == ErrorKind::kStorage) return commit.status();
  if (commit.ok() && *commit) {
    const JobResult& result = (*commit)->result;
    info.committed = true;
    info.version = result.version;
    ARROW_ASSIGN_OR_RAISE(info.rows_total, TableRowsOf(**commit, head));
    info.rows_done = std::max<int64_t>(info.rows_total - result.rows_pending, 0);
    return info;
  }
  info.rows_total = head.manifest().physical_rows();
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (done.contains(entry.id())) info.rows_done += done[entry.id()].size();
  }
  ARROW_ASSIGN_OR_RAISE(const auto written, table::ListDataFiles(job.table(), job.file_prefix()));
  ARROW_ASSIGN_OR_RAISE(const table::FileNames committed, table::CommittedFiles(job, head));
  for (const auto& [name, parts] : written) {
    if (committed.contains(name)) continue;
    for (const auto& [path, status] : parts) {
      const bool linked = !job.table().remote() && paths.contains(home + "data/" + path);
      if (!linked) info.bytes_held += status.size;
    }
  }
  return info;
}

/// A job whose new name another writer took can go on once that column is dropped, so it stays.
Result<bool> IsRuledOut(const table::JobFolder& job, const table::Snapshot& any) {
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, any.Latest());
  const auto commit = FindCommit(job, head);
  const Result<JobDefinition> definition = DefinitionOf(job);
  if (!commit.ok() || *commit || !definition.ok() || job.record().version == 0) return false;
  const Spec& spec = definition->spec;
  if (spec.schema.fields.empty() && spec.fragment_rows > 0) return false;  // It writes new rows.
  Result<table::History> history = HistoryFromStart(job, spec, head, {});
  Status status = history.ok() ? history->AdvanceTo(head) : history.status();
  if (status.ok()) status = history->CheckFields(spec.schema.fields, false);
  if (status.ok() || KindOf(status) == ErrorKind::kCommitConflict) return !status.ok();
  return status;
}

/// Messages and keys may hold a row's values, which must not outlive the row.
Status ForgetErrorMessages(table::JobFolder::Record& record) {
  ARROW_ASSIGN_OR_RAISE(CommitRecord commit, CommitRecord::Parse(record.result.value_or("")));
  for (RowError& error : commit.result.errors) error.message = "(removed by a cleanup)";
  commit.result.error_keys = nullptr;
  if (!commit.result.errors.empty()) record.result = commit.Serialize();
  return Status::OK();
}

}  // namespace

Result<std::vector<table::JobFolder>> FindJobs(const table::Storage& storage,
                                               std::string_view prefix) {
  const io::Location directory = storage.root() / table::kJobsDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->List(directory.path));
  std::vector<table::JobFolder> jobs;
  for (const auto& [name, is_folder] : entries) {
    if (!is_folder || !name.starts_with(prefix)) continue;
    ARROW_ASSIGN_OR_RAISE(auto job, table::JobFolder::Find(storage, table::JobFolder::IdOf(name)));
    if (job) jobs.push_back(*std::move(job));
  }
  std::ranges::sort(jobs, {}, &table::JobFolder::id);
  return jobs;
}

Result<std::vector<JobInfo>> ListJobs(const table::Snapshot& head) {
  ARROW_ASSIGN_OR_RAISE(const auto jobs, FindJobs(head.storage()));
  std::vector<JobInfo> infos;
  for (const table::JobFolder& job : jobs) {
    ARROW_ASSIGN_OR_RAISE(infos.emplace_back(), DescribeJob(job, head));
  }
  return infos;
}

Result<CleanupStats> CleanUp(const table::Snapshot& snapshot, const CleanupOptions& options) {
  const auto is_ruled_out = [&](const table::JobFolder& job) { return IsRuledOut(job, snapshot); };
  ARROW_ASSIGN_OR_RAISE(CleanupStats stats, table::CleanUp(snapshot, options, is_ruled_out));
  if (options.dry_run) return stats;
  ARROW_ASSIGN_OR_RAISE(const auto jobs, FindJobs(snapshot.storage()));
  for (const table::JobFolder& job : jobs) {
    if (!job.record().result) continue;
    const io::Location record = job.location() / "job";
    const Result<io::FileStatus> status = record.store->Stat(record.path);
    if (io::IsNotFound(status.status())) continue;
    ARROW_RETURN_NOT_OK(status);
    if (status->modified < table::UnverifiedBefore(options)) {
      ARROW_RETURN_NOT_OK(job.EditRecord(ForgetErrorMessages));
    }
  }
  return stats;
}

}  // namespace pennon::job
