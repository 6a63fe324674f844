#include "job/ops/transform/task_size.h"

#include <algorithm>
#include <cmath>

namespace pennon::job {

TaskSize::TaskSize(const JobOptions& options, const Job& job, const BoundSpec& bound)
    : table_rows_(job.head.manifest().physical_rows()) {
  if (options.dry_run) return;
  given_ = options.rows_per_task.value_or(INT64_MAX);
  // SQL costs less than joining the pieces does, and tasks do not share their answers.
  if (options.rows_per_task || bound.computation || job.spec.deduplicate) return;
  count_workers_ = options.count_workers;
}

Result<int64_t> TaskSize::MostRows(const table::FragmentEntry& entry, bool rewritten) const {
  constexpr int64_t kLeastRows = 4096;
  const int64_t rows = entry.physical_rows();
  if (!count_workers_ || !rewritten || rows < 2 * kLeastRows) return given_;
  ARROW_ASSIGN_OR_RAISE(const int64_t workers, count_workers_());
  const double share = static_cast<double>(rows) / static_cast<double>(std::max(table_rows_, rows));
  const int64_t pieces =
      std::clamp<int64_t>(std::llround(share * static_cast<double>(workers)), 1, rows / kLeastRows);
  return (rows + pieces - 1) / pieces;
}

}  // namespace pennon::job
