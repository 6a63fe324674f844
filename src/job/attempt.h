// A job with a folder commits by linking its files into the table's data directory. Each driver
// records that it does so, and then what it is about to publish, before it looks once more whether
// the job is still open. So whoever comes later can tell whether the job has landed, and which
// files a dead driver left.
#pragma once

#include "pennon/job_options.h"
#include "table/job_folder.h"

namespace pennon::job {

struct Attempt {
  /// The names of its files in the data directory start with this.
  std::string name;
  /// The version that it set out to make; 0 if it has not come that far.
  int64_t version = 0;
  std::string transaction_file;
  JobResult result;
  /// What holds until it lands: that the table has no column of this name; or else that these
  /// fields of this fragment have this signature.
  std::string new_column;
  int64_t fragment_id = 0;
  table::FieldIds fields;
  std::string signature;

  Status Record(const table::JobFolder& folder) const;
  void Withdraw(const table::JobFolder& folder) const;
};

/// The job's result, if any driver has committed it in `head` or before; `kCommitUnknown` if the
/// versions that would tell are gone; and a conflict if the job was aborted.
Result<std::optional<JobResult>> FindResult(const table::JobFolder& folder,
                                            const table::Snapshot& head);

/// Records the result of a job that has committed, and removes all that it no longer needs.
Status Conclude(const table::JobFolder& folder, const JobResult& result);

/// Removes the job, and every file of it that no version names.
Status Abort(const table::JobFolder& folder);

}  // namespace pennon::job
