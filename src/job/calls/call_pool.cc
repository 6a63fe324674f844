#include "job/calls/call_pool.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "base/stopwatch.h"
#include "base/task.h"

namespace pennon::job {
namespace {

template <typename Work>
auto Caught(const Work& work) -> decltype(work()) {
  try {
    return CatchOutOfMemory(work);
  } catch (const std::exception& error) {
    return Status::UnknownError("the transform threw an exception: ", error.what());
  }
}

Status CheckShape(const arrow::RecordBatch* values, int64_t rows) {
  if (values == nullptr) return Status::Invalid("the transform returned nothing");
  if (values->num_rows() == rows) return Status::OK();
  if (values->num_columns() == 0) return Status::Invalid("the transform returned no columns");
  return Status::Invalid("column '", values->column_name(0), "': the transform returned ",
                         values->num_rows(), " rows for a batch of ", rows);
}

/// A failure from another language has its own words in its detail.
std::string Describe(const Status& failure) {
  constexpr size_t kLongest = 1000;
  const bool foreign = failure.IsUnknownError() && failure.detail();
  return (foreign ? failure.detail()->ToString() : failure.message()).substr(0, kLongest);
}

}  // namespace

Status AtRows(const Status& status, int64_t fragment_id, const RowSet& rows) {
  return In(status, "fragment ", fragment_id, ", rows ", rows.bounds().begin, " to ",
            rows.bounds().end - 1);
}

CallPool::~CallPool() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

Status CallPool::Serve(const std::function<Status()>& tasks, const std::function<Status()>& tick) {
  constexpr auto kBetweenTicks = std::chrono::milliseconds(100);
  bool ended = false;
  const std::jthread runner([&] {
    if (const Status status = CatchOutOfMemory(tasks); !status.ok()) Fail(status);
    const std::lock_guard lock(mutex_);
    ended = true;
    changed_.notify_all();
  });
  try {
    while (std::ssize(other_workers_) + 1 < count_) {
      other_workers_.emplace_back([this] {
        for (BatchFunction function;
             ServeOne(function, closing_, Clock::now() + std::chrono::hours(1));) {
        }
      });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the count is a ceiling.
  }
  for (auto next_tick = Clock::now() + kBetweenTicks; ServeOne(function_, ended, next_tick);) {
    if (Clock::now() < next_tick) continue;
    if (const Status status = failure().ok() ? tick() : Status::OK(); !status.ok()) Fail(status);
    next_tick = Clock::now() + kBetweenTicks;
  }
  return failure();
}

CallPool::Reply CallPool::Call(int64_t fragment_id, RowSet rows, Batch inputs,
                               std::optional<int64_t> sql_bytes) {
  const std::lock_guard lock(mutex_);
  queue_.push_back({fragment_id, std::move(rows), std::move(inputs), sql_bytes});
  changed_.notify_one();
  return queue_.back().result.get_future();
}

Result<std::vector<Computed>> CallPool::CallHere(int64_t fragment_id, RowSet rows, Batch inputs,
                                                 std::optional<int64_t> sql_bytes) {
  BatchFunction function;
  return Apply(function, {fragment_id, std::move(rows), std::move(inputs), sql_bytes});
}

void CallPool::Fail(const Status& cause) {
  const std::lock_guard lock(mutex_);
  if (!failure_.ok()) return;
  failure_ = cause;
  stopped_ = Clock::now();
}

Status CallPool::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

StopCheck CallPool::stop(std::chrono::milliseconds grace) const {
  return StopCheck([this, grace] {
    const Clock::time_point stopped = stopped_;
    const bool over = stopped != Clock::time_point::max() && Clock::now() >= stopped + grace;
    return over ? Status::Cancelled("the job has failed") : Status::OK();
  });
}

bool CallPool::ServeOne(BatchFunction& function, const bool& over, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return over || !queue_.empty(); });
  if (over || queue_.empty()) return !over;
  Pending call = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  Result<std::vector<Computed>> result = Apply(function, call);
  if (!result.ok()) Fail(result.status());
  call.result.set_value(std::move(result));
  return true;
}

Result<std::vector<Computed>> CallPool::Apply(BatchFunction& function, const Pending& call) {
  ARROW_RETURN_NOT_OK(stop().Poll());
  Stopwatch watch;
  if (!function) {
    const Status made = Caught(transform_.make).Value(&function);
    ARROW_RETURN_NOT_OK(AtRows(made, call.fragment_id, call.rows));
  }
  std::vector<Computed> computed;
  const auto attempt = [&](int64_t count) -> Result<int64_t> {
    // The rows that an earlier attempt skipped will be met again.
    errors_ -= std::ranges::count_if(computed, [](const Computed& each) { return !each.values; });
    computed.clear();
    const Batch inputs = count < call.rows.size() ? call.inputs->Slice(0, count) : call.inputs;
    ARROW_RETURN_NOT_OK(
        Narrow(function, call.fragment_id, call.rows.Slice(0, count), inputs, computed));
    return count;
  };
  const int64_t all = call.rows.size();
  ARROW_ASSIGN_OR_RAISE(const int64_t done, call.sql_bytes
                                                ? sql_sizer_.Fit(all, *call.sql_bytes, attempt)
                                                : attempt(all));
  if (done < all) {
    computed.push_back({.rows = call.rows.Slice(done, all), .put_off = call.inputs->Slice(done)});
  }
  seconds_ += watch.Lap();
  return computed;
}

Status CallPool::Narrow(const BatchFunction& function, int64_t fragment_id, const RowSet& rows,
                        const Batch& inputs, std::vector<Computed>& out) {
  Result<Batch> values = Caught([&] { return function(inputs); });
  if (values.ok()) {
    out.push_back({rows, *std::move(values)});
    return AtRows(CheckShape(out.back().values.get(), rows.size()), fragment_id, rows);
  }
  const Status& failure = values.status();
  if (!max_errors_ || failure.IsCancelled() || failure.IsOutOfMemory()) {
    return AtRows(failure, fragment_id, rows);
  }
  if (rows.size() == 1) {
    out.push_back({rows, nullptr, Describe(failure)});
    if (++errors_ <= *max_errors_) return Status::OK();
    return AtRows(In(failure, "one failure more than max_errors allows"), fragment_id, rows);
  }
  for (const Range half : {Range{0, rows.size() / 2}, Range{rows.size() / 2, rows.size()}}) {
    ARROW_RETURN_NOT_OK(stop().Poll());
    ARROW_RETURN_NOT_OK(Narrow(function, fragment_id, rows.Slice(half.begin, half.size()),
                               inputs->Slice(half.begin, half.size()), out));
  }
  return Status::OK();
}

}  // namespace pennon::job
