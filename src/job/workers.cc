#include "job/workers.h"

#include <thread>

#include <arrow/record_batch.h>

#include "base/task.h"
#include "job/stopwatch.h"

namespace pennon::job {

Status Workers::Run(const std::function<Status()>& job, const std::function<Status()>& tick) {
  Status outcome;
  {
    std::vector<std::jthread> threads;
    threads.emplace_back([&] {
      outcome = CatchOutOfMemory(job);
      const std::lock_guard lock(mutex_);
      ended_ = true;
      changed_.notify_all();
    });
    try {
      for (int i = 1; i < count_; ++i) threads.emplace_back([this] { Serve(nullptr); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the count is a ceiling.
    }
    Serve(&tick);
  }
  if (outcome.IsCancelled() && failure_.ok() && !broken_.ok()) return broken_;
  // An unknown commit matters more than whatever else went wrong.
  if (outcome.ok() || failure_.ok() || KindOf(outcome) == ErrorKind::kCommitUnknown) return outcome;
  return failure_;
}

std::future<Result<Workers::Batch>> Workers::Call(Batch rows) {
  const std::lock_guard lock(mutex_);
  queue_.push_back({std::move(rows)});
  changed_.notify_one();
  return queue_.back().result.get_future();
}

void Workers::Fail(const Status& cause) {
  const std::lock_guard lock(mutex_);
  // A task whose call was skipped must not stop the one that is about to report why.
  if (cause.IsCancelled() && !broken_.ok() && !broken_.IsCancelled()) return;
  if (failure_.ok() || failure_.IsCancelled()) failure_ = cause;
  stopped_ = true;
}

StopCheck Workers::stop() const {
  return StopCheck(
      [this] { return stopped_ ? Status::Cancelled("the job has failed") : Status::OK(); });
}

void Workers::Serve(const std::function<Status()>* tick) {
  using Clock = std::chrono::steady_clock;
  constexpr auto kBetweenTicks = std::chrono::milliseconds(100);
  BatchFunction function;
  Clock::time_point next_tick = Clock::now() + kBetweenTicks;
  while (true) {
    if (Clock::now() >= next_tick) {
      if (tick != nullptr && !stopped_) {
        if (const Status status = (*tick)(); !status.ok()) Fail(status);
      }
      next_tick = Clock::now() + kBetweenTicks;
    }
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, next_tick, [&] { return ended_ || !queue_.empty(); });
    if (ended_) return;
    if (queue_.empty()) continue;
    Pending call = std::move(queue_.front());
    queue_.pop_front();
    const bool skip = !broken_.ok() || !failure_.ok();
    lock.unlock();
    Result<Batch> result =
        skip ? Status::Cancelled("the job has failed") : Apply(function, call.rows);
    if (!result.ok()) {
      lock.lock();
      if (!skip && broken_.ok()) broken_ = result.status();
      lock.unlock();
    }
    call.result.set_value(std::move(result));
  }
}

Result<Workers::Batch> Workers::Apply(BatchFunction& function, const Batch& rows) {
  Stopwatch watch;
  Result<Batch> result;
  try {
    if (!function) {
      ARROW_ASSIGN_OR_RAISE(function, transform_.make());
    }
    result = function(rows);
  } catch (const std::exception& error) {
    return Status::UnknownError("the transform threw an exception: ", error.what());
  }
  seconds_ += watch.Lap();
  if (!result.ok() || (*result && (*result)->num_rows() == rows->num_rows())) return result;
  if (!*result) return Status::Invalid("the transform returned nothing");
  const arrow::RecordBatch& values = **result;
  if (values.num_columns() == 0) return Status::Invalid("the transform returned no columns");
  return Status::Invalid("column '", values.column_name(0), "': the transform returned ",
                         values.num_rows(), " rows for a batch of ", rows->num_rows());
}

}  // namespace pennon::job
