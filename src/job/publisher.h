#pragma once

#include "job/attempt.h"
#include "job/links.h"
#include "job/plan.h"
#include "job/receipt.h"

namespace pennon::job {

struct Outcome {
  JobResult result;
  /// The version that `result` names, or a later one.
  table::Snapshot snapshot;
};

/// What a job would commit on top of some head.
struct Proposal {
  /// Each completes one of the head's fragments.
  std::vector<const Receipt*> receipts;
  /// What the receipts do not tell.
  JobResult result;
};

/// Says why there can be no commit on `head`, or gives nothing if there is work to do first.
using Propose = std::function<Result<std::optional<Proposal>>(const table::Snapshot& head)>;

/// Makes a job's one commit. If the job has a folder, no other driver commits it too, and the
/// folder is wound up afterwards. Not thread-safe.
class Publisher {
 public:
  /// `spec` must outlive it, and know its targets by the time of `TryCommit`.
  Publisher(const Spec& spec, std::optional<table::JobFolder> folder, Replace replace = {});
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  ~Publisher();

  /// The owner of whatever the job has in the table's data directory.
  io::UncommittedFiles& files() { return *files_; }

  /// Moves `known` to the latest version. An update that changes no row ends without a commit.
  Result<std::optional<JobResult>> TryCommit(table::Snapshot& known, const Propose& propose,
                                             const StopCheck& stop);

 private:
  Result<std::optional<table::Change>> Derive(const table::Snapshot& head, const Propose& propose,
                                              const StopCheck& stop);
  Result<std::optional<table::Change>> ChangeOf(const table::Snapshot& head,
                                                std::span<const table::ColumnFile> files);
  Status Announce(const table::Snapshot& head, int64_t witness,
                  const std::string& transaction_file);

  const Spec& spec_;
  const std::optional<table::JobFolder> folder_;
  const Replace replace_;
  std::unique_ptr<io::UncommittedFiles> files_ = std::make_unique<io::UncommittedFiles>();
  std::optional<Links> links_;
  /// Named from when it may be recorded until it may have landed.
  Attempt attempt_;
  /// Of the last head.
  std::optional<JobResult> result_;
  /// Whether this driver makes a version for it, and whether another has ended the job.
  bool committing_ = false;
  bool by_another_ = false;
};

}  // namespace pennon::job
