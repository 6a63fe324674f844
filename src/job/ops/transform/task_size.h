#pragma once

#include "job/ops/transform/planning.h"
#include "job/state/job.h"
#include "pennon/job_options.h"

namespace pennon::job {

/// Decides into how many tasks a fragment is split. Unless the caller has set `rows_per_task`, a
/// fragment is split only if it would otherwise keep one worker busy while others idle.
class TaskSize {
 public:
  /// Splits nothing.
  TaskSize() = default;
  TaskSize(const JobOptions& options, const Job& job, const BoundSpec& bound);

  /// The most rows of one task. A fragment is split unasked only if its columns are `rewritten`,
  /// since a few rows that move need no second worker.
  Result<int64_t> MostRows(const table::FragmentEntry& entry, bool rewritten) const;

 private:
  int64_t given_ = INT64_MAX;
  int64_t table_rows_ = 0;
  /// Null if no fragment is split unasked.
  std::function<Result<int64_t>()> count_workers_;
};

}  // namespace pennon::job
