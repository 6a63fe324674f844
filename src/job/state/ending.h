// Ending a job: its record first, so that no driver commits it any more, and then its files.
#pragma once

#include "job/state/job_record.h"
#include "table/job_files.h"

namespace pennon::job {

/// What a driver knows of the commits that it has made.
struct OwnCommits {
  /// The latest version that it has seen.
  const table::Snapshot& head;
  const table::FileNames& files;
};

// Each of these two removes every file of the job that no version names. A caller that has made all
// the job's commits itself passes them as `own`, which spares reading versions.

/// For a job that has committed. One with an id keeps its record, which gets the result.
Status Conclude(const table::JobFolder& job, const CommitRecord& commit,
                const OwnCommits* own = nullptr);

/// Removes the job. If a driver may be committing it just now, this commits an empty version first.
Status Abort(const table::JobFolder& job, const OwnCommits* own = nullptr);

/// The same for a job that other drivers may have made commits for too.
Status Dissolve(const table::JobFolder& job, const OwnCommits& own);

/// The same for the job that has this id, even if its record is damaged.
Status AbortById(const table::Storage& storage, const std::string& id);

/// Removes what one run of an open job has written and not committed.
Status DiscardRun(const table::JobFolder& job, const std::string& run,
                  const table::FileNames& committed);

}  // namespace pennon::job
