#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "base/error.h"
#include "base/row_set.h"
#include "pennon/job_options.h"
#include "sql/memory_cap.h"

namespace pennon::job {

/// What the transform made of some rows.
struct Computed {
  RowSet rows;
  /// Null for a row that was skipped, and for rows that were put off.
  std::shared_ptr<arrow::RecordBatch> values;
  std::string failure;
  /// The inputs of a call's last rows, if SQL had no memory left for them. They need another call.
  std::shared_ptr<arrow::RecordBatch> put_off;
};

/// Says in a failure which rows it is about.
Status AtRows(const Status& status, int64_t fragment_id, const RowSet& rows);

/// The threads that call a job's transform. The thread that starts the job is the first of them,
/// which suits whatever is bound to a thread: a GPU context, a signal handler, a debugger. The job
/// itself runs on another.
class Workers {
 public:
  using Batch = std::shared_ptr<arrow::RecordBatch>;
  using Reply = std::future<Result<std::vector<Computed>>>;

  /// With `max_errors`, it skips that many failing rows.
  Workers(PerWorker transform, int count, std::optional<int64_t> max_errors = {})
      : transform_(std::move(transform)), count_(count), max_errors_(max_errors) {}

  /// Runs `job`, and serves its calls until it ends. `tick` is called now and then on this thread.
  /// Returns the first failure, unless the job succeeded all the same.
  Status Run(const std::function<Status()>& job, const std::function<Status()>& tick);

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
  /// Fails from `grace` after the job has.
  StopCheck stop(std::chrono::milliseconds grace = {}) const;

  /// The time spent in the transform, on all threads.
  double seconds() const { return seconds_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Pending {
    int64_t fragment_id;
    RowSet rows;
    Batch inputs;
    std::optional<int64_t> sql_bytes;
    std::promise<Result<std::vector<Computed>>> result;
  };

  void Serve(const std::function<Status()>* tick);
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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> queue_;
  Status failure_;
  bool ended_ = false;
};

}  // namespace pennon::job
