#pragma once

#include "io/uncommitted_files.h"
#include "job/plan.h"
#include "table/commit/commit.h"
#include "table/commit/history.h"

namespace pennon::job {

/// Collects a job's receipts and commits them on top of whatever other writers have done. It goes
/// by states: a receipt stands while its fragment has the same files for the job's columns. Not
/// thread-safe; its arguments must outlive it.
class Committer {
 public:
  /// `spec.targets` must be known by the time of `TryCommit`.
  Committer(const table::Snapshot& planned, const Spec& spec, const BoundSpec& bound,
            io::UncommittedFiles& files, Replace replace = {});

  /// The tasks that must run before the next `TryCommit`: at first, one for every fragment.
  const std::vector<FragmentTask>& tasks() const { return tasks_; }
  /// The version that they come from.
  const table::Snapshot& snapshot() const { return snapshot_; }

  void Accept(Receipt receipt);

  /// Returns false if other writers have made more `tasks()` necessary. An update that changes no
  /// row returns true without a commit.
  Result<bool> TryCommit(const StopCheck& stop);

  /// After `TryCommit` has returned true: the version, and the counts of rows and fragments.
  const JobResult& result() const { return result_; }

 private:
  /// Voids the receipts whose files are gone, as Lance's cleanup may remove what no version names.
  Status ForgetLostFiles();
  Result<std::optional<table::Change>> Derive(const table::Snapshot& head);
  /// Drops the receipts that no longer stand, and lists what must be computed or is pending.
  Status Reconcile(const table::Snapshot& head);
  /// Nothing if the receipt no longer stands; else how many of its rows are still live.
  Result<std::optional<int64_t>> Recount(const Receipt& receipt, const table::Snapshot& head,
                                         const table::FragmentEntry& entry) const;
  Status CountPending(const table::Snapshot& head, std::vector<table::FragmentEntry> appended);

  const Spec& spec_;
  const BoundSpec& bound_;
  io::UncommittedFiles& files_;
  const Replace replace_;
  table::Snapshot snapshot_;
  table::History history_;
  std::vector<FragmentTask> tasks_;
  std::map<int64_t, Receipt> receipts_;
  /// The matching rows of appended fragments, by their ids.
  std::map<int64_t, int64_t> pending_;
  JobResult result_;
};

}  // namespace pennon::job
