#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "base/error.h"
#include "pennon/job_options.h"

namespace pennon::job {

/// The threads that call a job's transform. The thread that starts the job is the first of them,
/// which suits whatever is bound to a thread: a GPU context, a signal handler, a debugger. The job
/// itself runs on another.
class Workers {
 public:
  using Batch = std::shared_ptr<arrow::RecordBatch>;

  Workers(PerWorker transform, int count) : transform_(std::move(transform)), count_(count) {}

  /// Runs `job`, and serves its calls until it ends. `tick` is called now and then on this thread.
  /// Returns the first failure, unless the job succeeded all the same.
  Status Run(const std::function<Status()>& job, const std::function<Status()>& tick);

  int count() const { return count_; }

  /// Queues a call. Thread-safe. The result is `Cancelled` if the job fails first.
  std::future<Result<Batch>> Call(Batch rows);

  /// Records why the job must end, unless it has a reason already, and stops it. Thread-safe.
  void Fail(const Status& cause);
  StopCheck stop() const;

  /// The time spent in the transform, on all threads.
  double seconds() const { return seconds_; }

 private:
  struct Pending {
    Batch rows;
    std::promise<Result<Batch>> result;
  };

  void Serve(const std::function<Status()>* tick);
  Result<Batch> Apply(BatchFunction& function, const Batch& rows);

  const PerWorker transform_;
  const int count_;
  std::atomic<bool> stopped_ = false;
  std::atomic<double> seconds_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> queue_;
  Status failure_;
  /// Set by a failed call, after which no other should start.
  Status broken_;
  bool ended_ = false;
};

}  // namespace pennon::job
