#pragma once

#include "job/output/receipt.h"
#include "table/commit/history.h"
#include "table/job_files.h"

namespace pennon::job {

/// What one task made.
struct Output {
  /// New values for existing fragments.
  std::vector<Receipt> receipts;
  /// New fragments, which have no ids yet, in groups that the operation numbers.
  std::map<int64_t, std::vector<table::Fragment>> fragments;
  /// A message for the operation alone.
  std::string details;
  /// Whether the task gave up because other writers have replaced the files that it reads.
  bool found_stale = false;
};

/// All that a job has made and not committed. Not thread-safe.
class OutputSet {
 public:
  void Add(Output output);

  /// Whether there is any receipt for this fragment, standing or not.
  bool HasReceiptFor(int64_t fragment_id) const { return receipts_.contains(fragment_id); }

  /// The receipts that stand for this state of a fragment, by their first rows. A receipt stands
  /// while the fragment has the same files for the `watched` fields.
  Result<std::vector<Receipt*>> Standing(const table::Storage& storage,
                                         const table::FragmentEntry& entry,
                                         const table::FieldIds& watched);
  /// The one of those that can be committed as it is, or null. One with only stamps comes first.
  Result<Receipt*> Completing(const table::Storage& storage, const table::FragmentEntry& entry,
                              const table::FieldIds& watched);

  /// Makes the receipts for a fragment stand no more. Their files remain the job's.
  void Void(int64_t fragment_id);

  std::map<int64_t, std::vector<table::Fragment>>& fragments() { return fragments_; }

  std::vector<table::DataFile*> files();
  /// Forgets the receipts, and the groups of fragments, that have any of these files.
  void Forget(const table::FileNames& files);

 private:
  std::multimap<int64_t, Receipt> receipts_;
  std::map<int64_t, std::vector<table::Fragment>> fragments_;
};

/// The data files of new fragments.
std::vector<table::DataFile*> FilesOf(std::vector<table::Fragment>& fragments);

}  // namespace pennon::job
