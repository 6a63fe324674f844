#pragma once

#include <mutex>

#include "job/calls/scheduler.h"
#include "pennon/job_options.h"
#include "table/storage.h"

namespace pennon::job {

void AddTo(Progress& sum, const Progress& more);

/// Adds up how far a job has come, and what that has cost. Thread-safe.
class ProgressMeter {
 public:
  /// Counts the bytes that `storage` moves from now on.
  explicit ProgressMeter(table::Storage storage);

  void Add(const Progress& more);
  /// Adds the bytes, the seconds and `rows_computed` of a result.
  void AddCosts(const JobResult& more);
  void TakeCostsOf(Scheduler& calls);

  Progress progress() const;
  /// Gives `result` with those costs, and the retries, so far.
  JobResult WithCosts(JobResult result) const;

 private:
  const table::Storage storage_;
  mutable std::mutex mutex_;
  Progress progress_;
  /// Less the storage's own counts at the start.
  JobResult costs_;
};

}  // namespace pennon::job
