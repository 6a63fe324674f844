#include "job/state/ending.h"

#include <algorithm>

#include "io/file_ops.h"
#include "job/state/commit_intent.h"
#include "job/state/job.h"
#include "table/commit/commit.h"

namespace pennon::job {
namespace {

/// Takes the next version with a commit that changes nothing.
Result<table::Snapshot> ShutOut(const table::Snapshot& head) {
  io::UncommittedFiles none;
  const auto derive = [&](const table::Snapshot& now) -> Result<std::optional<table::Change>> {
    if (now.version() > head.version()) return std::nullopt;
    return table::Change{now.manifest(), table::Operation::kUpdateConfig};
  };
  return table::Commit(head, derive, none);
}

/// Makes sure that no intent can land any more, and removes the transactions of those that lost.
/// Gives false if one may have landed in a version that is gone.
Result<bool> SettleIntents(const table::JobFolder& job, const OwnCommits* own) {
  ARROW_ASSIGN_OR_RAISE(const auto intents, ReadIntents(job));
  if (intents.empty()) return true;
  const int64_t last = std::ranges::max(intents, {}, &CommitIntent::version).version;
  const bool seen = own != nullptr && last <= own->head.version();
  ARROW_ASSIGN_OR_RAISE(table::Snapshot head,
                        seen ? own->head : table::Snapshot::OpenLatestOrEmpty(job.table()));
  bool settled = true;
  for (const CommitIntent& intent : intents) {
    if (intent.version > head.version() && head.version() > 0) {
      ARROW_ASSIGN_OR_RAISE(head, ShutOut(head));
    }
    ARROW_ASSIGN_OR_RAISE(const Fate fate, FateOf(intent, job, head));
    if (fate == Fate::kLanded) continue;
    settled = settled && fate == Fate::kLost;
    if (fate != Fate::kLost || intent.transaction_file.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(
        const io::Location transaction,
        job.table().Resolve({}, table::kTransactionsDirectory, intent.transaction_file));
    ARROW_RETURN_NOT_OK(transaction.store->Delete(transaction.path));
  }
  ARROW_RETURN_NOT_OK(io::DeleteSpentTemporaries(job.table().root() / table::kVersionsDirectory));
  return settled;
}

/// Takes out of `files` those that any version since the job's start names. If the job's commit has
/// been cleaned up, a branch may still need any of them, and only a cleanup can tell.
Status SpareNamedFiles(const table::JobFolder& job, table::FileListing& files) {
  ARROW_ASSIGN_OR_RAISE(const table::VersionList list, table::ListVersions(job.table()));
  const table::Snapshot any(job.table(), list.naming, {});
  int64_t expected = job.record().version + 1;
  bool gap = false;
  bool named = job.record().result.has_value();
  for (const int64_t version : list.versions) {
    if (version < expected || files.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto snapshot, any.AtIfPresent(version));
    if (!snapshot) continue;
    gap = gap || version != expected;
    expected = version + 1;
    if (!NamesFilesOf(*snapshot, job)) continue;
    named = true;
    for (const table::FragmentEntry& entry : snapshot->manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
      for (const table::DataFile& file : fragment.files) files.erase(file.path);
    }
  }
  if (gap && named) files.clear();
  return Status::OK();
}

/// For a job that no driver will find open again.
Status SweepFiles(const table::JobFolder& job, const OwnCommits* own,
                  bool others_committed = false) {
  bool settled = false;
  table::FileListing files;
  ARROW_RETURN_NOT_OK(io::Overlap(
      *job.table().root().store,
      {[&] { return SettleIntents(job, own).Value(&settled); },
       [&] { return table::SweepUploadsAndList(job.table(), job.file_prefix()).Value(&files); }}));
  if (settled) {
    if (own != nullptr) {
      for (const std::string& name : own->files) files.erase(name);
    }
    if ((own == nullptr || others_committed) && !files.empty()) {
      ARROW_RETURN_NOT_OK(SpareNamedFiles(job, files));
    }
    ARROW_RETURN_NOT_OK(table::DeleteDataFiles(job.table(), files));
  }
  return job.DeleteFiles();
}

/// Most callers can only ignore a failure, so a passing fault should not leave files behind.
Status Twice(const std::function<Status()>& work) { return work().ok() ? Status::OK() : work(); }

}  // namespace

Status Conclude(const table::JobFolder& job, const CommitRecord& commit, const OwnCommits* own) {
  if (!job.named()) return Abort(job, own);
  if (job.record().result) {
    // The folder goes last, so an empty one shows that all is done.
    const io::Location& home = job.home().root();
    ARROW_ASSIGN_OR_RAISE(const auto left, home.store->List(home.path));
    if (left.empty()) return job.DeleteFiles();
  }
  return Twice([&] {
    ARROW_RETURN_NOT_OK(job.EditRecord([&](table::JobFolder::Record& record) {
      if (!record.result) record.result = commit.Serialize();
      return Status::OK();
    }));
    return SweepFiles(job, own);
  });
}

Status Abort(const table::JobFolder& job, const OwnCommits* own) {
  return Twice([&] {
    ARROW_RETURN_NOT_OK(job.DeleteRecord());
    return SweepFiles(job, own);
  });
}

Status Dissolve(const table::JobFolder& job, const OwnCommits& own) {
  return Twice([&] {
    ARROW_RETURN_NOT_OK(job.DeleteRecord());
    return SweepFiles(job, &own, job.named());
  });
}

Status AbortById(const table::Storage& storage, const std::string& id) {
  const Result<table::JobFolder> job = FindJob(storage, id);
  if (job.ok()) return Abort(*job);
  if (KindOf(job.status()) != ErrorKind::kCorruptData) return job.status();
  ARROW_ASSIGN_OR_RAISE(const auto remains, table::JobFolder::DeleteDamagedRecord(storage, id));
  for (const table::JobFolder& each : remains) ARROW_RETURN_NOT_OK(SweepFiles(each, nullptr));
  return Status::OK();
}

Status DiscardRun(const table::JobFolder& job, const std::string& run,
                  const table::FileNames& committed) {
  return Twice([&] {
    const std::string prefix = job.file_prefix() + run + "-";
    ARROW_ASSIGN_OR_RAISE(auto files, table::SweepUploadsAndList(job.table(), prefix));
    for (const std::string& name : committed) files.erase(name);
    ARROW_RETURN_NOT_OK(table::DeleteDataFiles(job.table(), files));
    return io::DeleteTree(job.home().root() / table::kDataDirectory / run);
  });
}

}  // namespace pennon::job
