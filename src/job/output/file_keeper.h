#pragma once

#include "job/output/output_set.h"
#include "job/state/job.h"

namespace pennon::job {

/// Looks after the data files of one run of a job, from when a task has written them until they are
/// committed or removed. `table/job_files.h` says why they need that. Not thread-safe.
class FileKeeper {
 public:
  /// `job` must outlive it. A job that has no record gets one when a file must be sheltered.
  FileKeeper(Job& job, std::string run) : job_(job), run_(std::move(run)) {}

  /// Shelters the job's files that are at least this old, and have at most this size.
  Status Shelter(std::chrono::hours age, int64_t max_bytes, const StopCheck& stop);

  /// Call before the first `Prepare` for a commit. A cleanup may have run since the last one.
  void BeginCommit() { prepared_.clear(); }
  /// Makes sure that a commit can name `files`, which are among `outputs`. Gives false if it had to
  /// rename some, or to forget the outputs of lost ones; then the commit must be worked out again.
  Result<bool> Prepare(std::span<table::DataFile* const> files, OutputSet& outputs,
                       const StopCheck& stop);

  /// Forgets the outputs whose files are lost, and says whether there were any.
  Result<bool> ForgetLost(OutputSet& outputs) const;

  /// Notes that a version names these files now, and forgets their outputs.
  void NoteCommitted(std::span<table::DataFile* const> files, OutputSet& outputs);
  const table::FileNames& committed() const { return committed_; }

  /// Removes all that this run has written and not committed. What stays is left to a cleanup.
  void DiscardUncommitted(OutputSet& outputs) const;

 private:
  Job& job_;
  const std::string run_;
  table::FileNames prepared_;
  table::FileNames committed_;
};

}  // namespace pennon::job
