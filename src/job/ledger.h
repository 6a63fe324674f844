#pragma once

#include "job/fragment_task.h"
#include "table/commit/history.h"

namespace pennon::job {

/// All that a transform job has computed. It goes by states: a receipt stands while its fragment
/// has the same files for the job's columns. Not thread-safe.
class Ledger {
 public:
  explicit Ledger(table::FieldIds watched) : watched_(std::move(watched)) {}

  void Add(Receipt receipt);
  /// Whether any receipt for this fragment was ever added.
  bool Knows(int64_t fragment_id) const { return receipts_.contains(fragment_id); }

  /// Offers the values of the old fragments to the new ones.
  Status Follow(const table::Storage& storage, const table::Compaction& compaction);

  /// Gives the receipt that completes this state of a fragment; or else null, and adds the tasks
  /// that come next, each of at most `most_rows`.
  Result<const Receipt*> Review(const table::Storage& storage, const table::FragmentEntry& entry,
                                int64_t most_rows, std::vector<FragmentTask>& tasks) const;

  /// Forgets the receipts for which `drop` is true, and gives their files.
  std::vector<table::DataFile> Drop(const std::function<bool(const Receipt&)>& drop);

 private:
  /// Those that stand, by their first rows.
  Result<std::vector<const Receipt*>> Standing(const table::Storage& storage,
                                               const table::FragmentEntry& entry) const;
  Result<std::span<const Donor>> DonorsOf(const table::FragmentEntry& entry) const;
  /// With the positions among the fragment's live rows as `to`.
  Result<std::vector<Donor>> Offer(const table::Storage& storage,
                                   const table::FragmentEntry& entry) const;

  struct Donations {
    /// Of the fragment, as the compaction wrote it.
    std::string signature;
    std::vector<Donor> donors;
  };

  const table::FieldIds watched_;
  std::multimap<int64_t, Receipt> receipts_;
  std::map<int64_t, Donations> donations_;
};

}  // namespace pennon::job
