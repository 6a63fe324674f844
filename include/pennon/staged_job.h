// Backfills whose values come from outside: any workers write parts that hold any rows in any
// order, one task for each fragment aligns them, and one commit follows.
#pragma once

#include <span>

#include "pennon/export.h"
#include "pennon/merge_options.h"

namespace pennon {

namespace job {
class Alignment;
class Staged;
}  // namespace job

class StagedJob;

/// Has the job's `Write` called, anywhere, and gives the parts.
using PartsWriter = std::function<arrow::Result<std::vector<std::string>>(const StagedJob&)>;

/// A staged job from start to end. New columns are nullable, and a source cannot mix them with
/// existing ones. `source` is read on the calling thread.
PENNON_EXPORT arrow::Result<JobResult> MergeColumns(const std::string& uri,
                                                    arrow::RecordBatchReader& source,
                                                    const MergeOptions& options);

/// The same for a source of that `schema` whose parts `write_parts` has written elsewhere.
PENNON_EXPORT arrow::Result<JobResult> MergeColumns(const std::string& uri,
                                                    const arrow::Schema& schema,
                                                    const PartsWriter& write_parts,
                                                    const MergeOptions& options);

/// Not thread-safe.
class PENNON_EXPORT AlignmentPlan {
 public:
  /// Have `RunTask` called with the one and each of the others.
  const std::string& job() const;
  const std::vector<std::string>& tasks() const;

  /// Takes a result for each task. If other writers rule the commit out, it removes the aligned
  /// files and keeps the parts, from which another plan may still be made.
  arrow::Result<JobResult> Commit(std::span<const std::string> results, const StopCheck& stop = {});

 private:
  friend class StagedJob;
  AlignmentPlan() = default;

  std::shared_ptr<job::Alignment> alignment_;
};

/// Owns its parts until it commits or is aborted. Cheap to copy, and thread-safe.
class PENNON_EXPORT StagedJob {
 public:
  /// `schema` is that of the new values. With a `job_id` that exists, it gives that job.
  static arrow::Result<StagedJob> Create(const std::string& uri, const arrow::Schema& schema,
                                         const StagedOptions& options);
  static arrow::Result<StagedJob> Open(const std::string& uri, const std::string& job_id,
                                       const Access& access = {});

  /// For another process. The bytes hold no credentials, and neither call makes a request.
  std::string Serialize() const;
  static arrow::Result<StagedJob> Deserialize(std::string_view bytes, const Access& access = {});

  const std::string& job_id() const;
  int64_t read_version() const;

  /// Makes a durable part of `data`, which has the `on` columns and the values, or leaves nothing.
  /// It is done with each batch before it takes the next.
  arrow::Result<std::string> Write(arrow::RecordBatchReader& data,
                                   const StopCheck& stop = {}) const;
  /// All that `Write` has returned, in any process.
  arrow::Result<std::vector<std::string>> Parts() const;

  /// Checks what other writers have done, and matches keys: by `executor`, or on local threads.
  arrow::Result<AlignmentPlan> PlanAlignment(std::span<const std::string> parts,
                                             const Executor& executor = {},
                                             const StopCheck& stop = {}) const;

  /// Removes the job and its files, unless it has committed.
  arrow::Status Abort() const;

 private:
  friend arrow::Result<JobResult> MergeColumns(const std::string&, const arrow::Schema&,
                                               const PartsWriter&, const MergeOptions&);
  StagedJob() = default;
  static arrow::Result<StagedJob> Of(arrow::Result<std::shared_ptr<const job::Staged>> staged);

  std::shared_ptr<const job::Staged> job_;
};

}  // namespace pennon
