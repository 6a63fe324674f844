#pragma once

#include "base/stopwatch.h"
#include "io/sync_group.h"
#include "job/operation.h"
#include "job/state/job.h"
#include "job/task_messages.h"

namespace pennon::job {

/// Where a job's tasks run, and how its caller hears of them.
struct RunOptions {
  /// Without one, tasks run on this process's threads.
  Executor executor;
  /// What tasks in this process call, and on how many threads they run.
  Callable transform;
  int threads = 1;
  /// Called about ten times a second, on the thread that made the runner. A failure ends the job.
  std::function<Status(const Progress&)> progress;
  StopCheck stop;
};

/// Runs the steps of one run of a job, and collects their outputs. Not thread-safe.
class StepRunner {
 public:
  /// `job` must outlive it.
  StepRunner(const Job& job, Work work, std::string run, RunOptions options);

  /// Makes `step` the current one. `head` is the version that it was planned on.
  void Begin(Operation& operation, const Step& step, const table::Snapshot& head);
  /// Runs the current step's tasks, here or by the executor.
  Status Run();

  /// For a caller that has the tasks run by itself: the tasks, and a result for each of them.
  /// `Import` changes nothing if it refuses the results.
  TaskSet Export() const;
  Status Import(std::span<const std::string> results);

  /// Moves the outputs that have arrived to `outputs`, and makes their files durable. After a
  /// failure they must not be committed. Any thread may call it.
  Status HandOver(OutputSet& outputs);

  /// Whether a task of the current step found that other writers have replaced its files.
  bool found_stale() const { return found_stale_; }

  /// Stops the tasks, from any thread.
  void Fail(const Status& cause) { calls_.Fail(cause); }
  Status failure() const { return calls_.failure(); }
  /// Fails once the job has, or its caller wants it to. It also reports progress when that is due.
  StopCheck stop() {
    return StopCheck([this] { return calls_.failure() & Tick(); });
  }
  /// The same for the caller's wish alone.
  Status Tick();
  Status Report();
  ProgressMeter& meter() { return meter_; }

 private:
  Status RunHere(int64_t task);
  Status RunElsewhere();
  Progress ProgressNow();
  Result<TaskResult> ParseOwn(std::string_view message) const;
  Status Accept(TaskResult result);
  Status Accept(int64_t task, Output output);

  const Job& job_;
  const Work work_;
  const std::string run_;
  const RunOptions options_;
  ProgressMeter meter_;
  const std::thread::id own_thread_ = std::this_thread::get_id();
  Stopwatch reported_;
  io::SyncGroup unsynced_;

  Operation* operation_ = nullptr;
  Step step_;
  int64_t step_number_ = 0;
  table::Snapshot head_;
  /// Guards the three below while tasks run.
  std::mutex mutex_;
  std::vector<Output> arrived_;
  std::vector<bool> done_;
  bool found_stale_ = false;
  /// How far the executor's running tasks have come, by their numbers.
  std::map<int64_t, Progress> running_;
  Scheduler calls_;
};

}  // namespace pennon::job
