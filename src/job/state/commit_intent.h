// How a job commits exactly once. Before a driver publishes a version, it records what it is about
// to publish, and then looks once more whether the job is still open. So whoever comes later can
// tell whether the job has landed, and whoever ends the job sees every commit that may still land.
#pragma once

#include "job/state/job_record.h"
#include "table/job_folder.h"

namespace pennon::job {

struct CommitIntent {
  /// The driver's run. Each has one intent, which it replaces at each try.
  std::string run;
  /// The version that it sets out to make, and the transaction by which that is known.
  int64_t version = 0;
  std::string transaction_file;
  /// Nothing if the job goes on after this commit.
  std::optional<CommitRecord> commit;
  /// What holds until it lands, in case its version is cleaned up: that the table has no column of
  /// this name; or else that these fields of this fragment have this signature.
  std::string new_column;
  int64_t fragment_id = 0;
  table::FieldIds fields;
  std::string signature;

  static Result<CommitIntent> Parse(std::string_view message);
  std::string Serialize() const;

  Status Record(const table::JobFolder& job) const;
};

/// The look that follows the record of an intent. A conflict if the job has ended or was aborted.
Status CheckStillOpen(const table::JobFolder& job);

/// For a commit that surely has not landed, and will not.
void WithdrawIntent(const table::JobFolder& job, const std::string& run);

Result<std::vector<CommitIntent>> ReadIntents(const table::JobFolder& job);

enum class Fate : uint8_t {
  kLanded,
  /// Unless its driver lives, and records another try.
  kLost,
  /// Its version is still free.
  kPending,
  kUnknown,
};

Result<Fate> FateOf(const CommitIntent& intent, const table::JobFolder& job,
                    const table::Snapshot& head);

/// The result that a driver has recorded at the job's end; and a conflict if the job was aborted.
Result<std::optional<CommitRecord>> ReadResult(const table::JobFolder& job);

/// The job's last commit, if any driver has made it in `head` or before; `kCommitUnknown` if the
/// versions that would tell are gone; and a conflict if the job was aborted.
Result<std::optional<CommitRecord>> FindCommit(const table::JobFolder& job,
                                               const table::Snapshot& head);

/// Whether a version, or the transaction that made it, names any of the job's files.
bool NamesFilesOf(const table::Snapshot& version, const table::JobFolder& job);

}  // namespace pennon::job
