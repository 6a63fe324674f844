#pragma once

#include <mutex>

#include "job/coordinator.h"
#include "job/ops/merge/operation.h"
#include "job/ops/merge/part_writer.h"
#include "pennon/merge_options.h"

namespace pennon::job {

/// A job that takes parts. Thread-safe.
class Staged {
 public:
  using Ptr = std::shared_ptr<const Staged>;

  static Result<Ptr> Open(const table::Storage& storage, const std::string& job_id);
  static Result<Ptr> Parse(std::string_view message, const Access& access);
  std::string Serialize() const;

  /// With a `run`, the parts are scratch files of that run of a merge. Without, they are recorded,
  /// and last as long as the job.
  explicit Staged(Job job, std::string run = "");

  const table::JobFolder& folder() const { return job_.folder; }

  /// Gives a serialized `Part`. For a job that has committed it only hashes the rows.
  Result<std::string> Write(arrow::RecordBatchReader& data, const StopCheck& stop,
                            SoleWriter* sole = nullptr) const;
  Result<std::vector<std::string>> Parts() const;

  /// The job at the table's latest version, for a coordinator.
  Result<Job> AtLatest() const;
  /// Does nothing if it has committed.
  Status Abort() const;
  /// Call when it has ended.
  void ReleaseLease() const;

 private:
  Result<std::vector<int64_t>> AddressesOfOffsets(std::span<const int64_t> offsets) const;

  const std::string run_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<table::Lease> lease_;
  /// The version that the job began on, once it is needed.
  mutable std::optional<table::Snapshot> start_;
  const Job job_;
};

/// One try at committing a staged job, whose caller runs the tasks that align. Not thread-safe.
class Alignment {
 public:
  /// Matches the keys. Refuses if other writers have made the parts meaningless.
  static Result<std::unique_ptr<Alignment>> Plan(Staged::Ptr job,
                                                 std::span<const std::string> parts,
                                                 const Executor& executor, const StopCheck& stop);

  /// For `RunTask`.
  const TaskSet& tasks() const { return tasks_; }

  /// After a conflict its files are gone, and another may be planned.
  Result<Outcome> Commit(std::span<const std::string> results, const StopCheck& stop);

 private:
  Alignment(Staged::Ptr job, Job at_latest, const Executor& executor);

  Status MatchKeys(std::span<const std::string> parts);
  Status Finish(std::span<const std::string> results);

  const Staged::Ptr job_;
  /// That of the call in progress.
  StopCheck stop_;
  Coordinator coordinator_;
  std::unique_ptr<MergeOperation> operation_;
  TaskSet tasks_;
  bool aligned_ = false;
  std::optional<Result<Outcome>> end_;
};

}  // namespace pennon::job
