#include "job/progress.h"

namespace pennon::job {

ProgressMeter::ProgressMeter(table::Storage storage)
    : storage_(std::move(storage)),
      costs_{.bytes_read = -storage_.traffic().bytes_read,
             .bytes_written = -storage_.traffic().bytes_written} {}

void AddTo(Progress& sum, const Progress& more) {
  sum.rows_scanned += more.rows_scanned;
  sum.rows_total += more.rows_total;
  sum.rows_updated += more.rows_updated;
  sum.fragments_done += more.fragments_done;
  sum.fragments_total += more.fragments_total;
  sum.rows_failed += more.rows_failed;
  sum.retries += more.retries;
}

void ProgressMeter::Add(const Progress& more) {
  const std::lock_guard lock(mutex_);
  AddTo(progress_, more);
}

void ProgressMeter::TakeCostsOf(Scheduler& calls) {
  const Scheduler::Costs costs = calls.TakeCosts();
  Add({.retries = costs.retries});
  AddCosts({.seconds = {.transform = costs.seconds}});
}

void ProgressMeter::AddCosts(const JobResult& more) {
  const std::lock_guard lock(mutex_);
  costs_.rows_computed += more.rows_computed;
  costs_.bytes_read += more.bytes_read;
  costs_.bytes_written += more.bytes_written;
  costs_.seconds.plan += more.seconds.plan;
  costs_.seconds.read += more.seconds.read;
  costs_.seconds.transform += more.seconds.transform;
  costs_.seconds.write += more.seconds.write;
  costs_.seconds.commit += more.seconds.commit;
}

Progress ProgressMeter::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

JobResult ProgressMeter::WithCosts(JobResult result) const {
  const std::lock_guard lock(mutex_);
  result.bytes_read = costs_.bytes_read + storage_.traffic().bytes_read;
  result.bytes_written = costs_.bytes_written + storage_.traffic().bytes_written;
  result.rows_computed = costs_.rows_computed;
  result.seconds = costs_.seconds;
  result.retries = progress_.retries;
  return result;
}

}  // namespace pennon::job
