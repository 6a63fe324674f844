#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/row_set.h"
#include "pennon/job_options.h"
#include "sql/memory_cap.h"

namespace pennon::job {

/// What the transform made of some rows.
struct Computed {
  RowSet rows;
  /// Null for rows that were skipped, put off or left out.
  std::shared_ptr<arrow::RecordBatch> values;
  /// Set for a row that was skipped.
  std::optional<std::string> failure;
  /// The inputs of a call's last rows, if SQL had no memory left for them. They need another call.
  std::shared_ptr<arrow::RecordBatch> put_off;
};

/// Says in a failure which rows it is about.
Status AtRows(const Status& status, int64_t fragment_id, const RowSet& rows);

/// The threads that call a job's transform, and the signal that stops its tasks. The thread that
/// starts the job is the first worker, which suits whatever is bound to a thread: a GPU context, a
/// signal handler, a debugger. Each worker keeps its function for as long as the pool lives.
class CallPool {
 public:
  using Batch = std::shared_ptr<arrow::RecordBatch>;
  using Reply = std::future<Result<std::vector<Computed>>>;

  /// With `max_errors`, it skips that many failing rows.
  CallPool(PerWorker transform, int count, std::optional<int64_t> max_errors = {})
      : transform_(std::move(transform)), count_(count), max_errors_(max_errors) {}
  CallPool(const CallPool&) = delete;
  CallPool& operator=(const CallPool&) = delete;
  ~CallPool();

  /// Runs `tasks` on another thread, and serves their calls until they end. `tick` is called now
  /// and then on this thread. Returns the first failure.
  Status Serve(const std::function<Status()>& tasks, const std::function<Status()>& tick);

  /// Sets how many failed rows count against `max_errors` already.
  void SetFailedRows(int64_t rows) { errors_ = rows; }

  int count() const { return count_; }

  /// Queues a call. Thread-safe. The result is `Cancelled` if the job fails first. With
  /// `sql_bytes`, it puts off the rows for which SQL would need more memory than that.
  Reply Call(int64_t fragment_id, RowSet rows, Batch inputs, std::optional<int64_t> sql_bytes);

  /// Makes the call on this thread. Only for a transform that costs nothing to make. Thread-safe.
  Result<std::vector<Computed>> CallHere(int64_t fragment_id, RowSet rows, Batch inputs,
                                         std::optional<int64_t> sql_bytes);

  /// The number of rows for which SQL is likely to need no more than `sql_bytes`.
  int64_t SqlRowsWithin(int64_t sql_bytes) const { return sql_sizer_.RowsWithin(sql_bytes); }

  /// Records why the job must end, unless it has a reason already, and stops it. Thread-safe.
  void Fail(const Status& cause);
  Status failure() const;
  /// Fails from `grace` after the job has.
  StopCheck stop(std::chrono::milliseconds grace = {}) const;

  /// The time spent in the transform, on all threads, since the last call.
  double TakeSeconds() { return seconds_.exchange(0); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Pending {
    int64_t fragment_id;
    RowSet rows;
    Batch inputs;
    std::optional<int64_t> sql_bytes;
    std::promise<Result<std::vector<Computed>>> result;
  };

  /// Makes the next call, if one comes before the deadline. Gives false once `over` is set.
  bool ServeOne(BatchFunction& function, const bool& over, Clock::time_point deadline);
  Result<std::vector<Computed>> Apply(BatchFunction& function, const Pending& call);
  /// Halves the rows for as long as the function fails on them and they may be skipped.
  Status Narrow(const BatchFunction& function, int64_t fragment_id, const RowSet& rows,
                const Batch& inputs, std::vector<Computed>& out);

  const PerWorker transform_;
  const int count_;
  const std::optional<int64_t> max_errors_;
  std::atomic<Clock::time_point> stopped_ = Clock::time_point::max();
  std::atomic<double> seconds_ = 0;
  std::atomic<int64_t> errors_ = 0;
  sql::BatchSizer sql_sizer_;

  /// The first worker's.
  BatchFunction function_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> queue_;
  Status failure_;
  bool closing_ = false;
  /// Last, so that they end first.
  std::vector<std::jthread> other_workers_;
};

}  // namespace pennon::job
