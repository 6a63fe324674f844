#pragma once

#include "job/ledger.h"
#include "job/publisher.h"

namespace pennon::job {

/// Collects a transform job's receipts, says what is left to do after whatever other writers have
/// done, and commits. Not thread-safe; `spec` and `bound` must outlive it.
class Committer {
 public:
  struct Settings {
    std::optional<table::JobFolder> folder;
    int64_t rows_per_task = INT64_MAX;
    Replace replace;
  };

  /// `planned` is the version that `spec` fits.
  Committer(const table::Snapshot& planned, const Spec& spec, const BoundSpec& bound,
            Settings settings);

  /// The version that tasks come from.
  const table::Snapshot& snapshot() const { return snapshot_; }
  io::UncommittedFiles& files() { return publisher_.files(); }

  void Accept(Receipt receipt) { ledger_.Add(std::move(receipt)); }

  /// Goes on from a later version, and takes the rows that were appended until then for its own.
  Status Resume(const table::Snapshot& later);

  /// What can be done now. Rows that are computed in pieces need a join afterwards.
  Result<std::vector<FragmentTask>> Tasks();

  /// Gives nothing if other writers have made more `Tasks()` necessary. `costs` go into the result.
  Result<std::optional<JobResult>> TryCommit(const JobResult& costs, const StopCheck& stop);

 private:
  /// A conflict if the job cannot go on at `head`.
  Status AdvanceTo(const table::Snapshot& head);
  /// Fills `complete_` and `appended_`.
  Result<std::vector<FragmentTask>> Review(const table::Snapshot& head);
  Result<std::optional<Proposal>> Propose(const table::Snapshot& head, const JobResult& costs);
  /// Drops the receipts whose files are gone, as Lance's cleanup may remove what no version names.
  Status ForgetLostFiles();
  Status Discard(const std::function<bool(const Receipt&)>& drop);
  Result<int64_t> CountPending(const table::Snapshot& head);

  const Spec& spec_;
  const BoundSpec& bound_;
  const Settings settings_;
  table::Snapshot snapshot_;
  table::History history_;
  size_t compactions_followed_ = 0;
  Ledger ledger_;
  Publisher publisher_;
  std::vector<const Receipt*> complete_;
  std::vector<table::FragmentEntry> appended_;
  /// The matching rows of appended fragments, by their ids.
  std::map<int64_t, int64_t> pending_;
};

/// A conflict unless the job's columns and the way in which the table is stored are as planned.
Status CheckStillFits(const Spec& spec, std::span<const file::Field> read,
                      const table::Snapshot& head, table::History& history);

}  // namespace pennon::job
