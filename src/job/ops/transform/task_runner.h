#pragma once

#include "job/operation.h"
#include "job/ops/transform/duplicates.h"
#include "job/ops/transform/fragment_task.h"
#include "job/ops/transform/planning.h"
#include "job/ops/transform/result_columns.h"

namespace pennon::job {

/// Runs the tasks of a transform in this process. Each thread in `Run` keeps as many fragments open
/// as it takes to keep the scheduler busy, so a few threads serve hundreds of calls. Thread-safe.
class TaskRunner {
 public:
  struct Settings {
    /// The most threads in `Run`. They share the memory limit.
    int threads = 1;
    /// The names that new columns cannot have.
    file::Schema taken;
    /// Whether other processes may be learning the types of the new columns too.
    bool shares_types = false;
    /// Set if the job deduplicates. Only one thread may be in `Run` then.
    std::shared_ptr<Duplicates> duplicates;
  };

  /// Gives a task that nobody has taken yet, or null. The task must outlive `Run`.
  using NextTask = std::function<const FragmentTask*()>;

  /// `bound` must outlive the runner.
  TaskRunner(const BoundSpec& bound, Settings settings)
      : bound_(bound), settings_(std::move(settings)) {}

  /// Runs tasks until none is left, and delivers each one's receipts as it ends. A task whose
  /// fragment has gone by right, after a compaction and a cleanup, just ends; the next plan finds
  /// the rows where they are now.
  Status Run(const NextTask& next, TaskContext& context);

  const BoundSpec& bound() const { return bound_; }
  Duplicates* duplicates() const { return settings_.duplicates.get(); }
  int threads() const { return settings_.threads; }
  MemoryBudget::TransformShares memory(const TaskContext& context) const;
  /// How many threads' shares of read-ahead each may use. The threads that find no more tasks leave
  /// theirs to the others, so that the last fragments keep as many requests under way as the first.
  int read_ahead_shares() const;

  /// Null while the spec has no targets and no results have given them.
  const ResultColumns* columns(const Spec& spec);
  /// Takes the new columns from these results, unless they are known by now or no result has
  /// values.
  Status InferColumns(std::span<const Computed> results, const TaskContext& context);

 private:
  class Thread;

  const BoundSpec& bound_;
  const Settings settings_;
  /// The inputs and answers that all open fragments hold.
  std::atomic<int64_t> held_bytes_ = 0;
  /// The threads in `Run`, and whether the last of them to look for a task found none.
  std::atomic<int> running_ = 0;
  std::atomic<bool> all_taken_ = false;
  /// Held while the first batch is computed, alone, to learn the types of new columns.
  std::mutex first_batch_;
  /// Held while a task is taken and opened, so that no later task is open before it.
  std::mutex taking_;
  /// Guards `columns_`.
  std::mutex mutex_;
  std::optional<ResultColumns> columns_;
};

}  // namespace pennon::job
