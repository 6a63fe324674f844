#pragma once

#include "job/ops/transform/task_runner.h"

namespace pennon::job {

/// The tasks of one step of a transform.
class TaskList {
 public:
  /// Replaces the tasks, and gives their step, but for its width and what it knows of failures.
  Step Assign(FragmentTask::Mode mode, std::vector<FragmentTask> tasks);

  /// Takes tasks as fast as the transform needs them, until none is left. Thread-safe.
  Result<Output> Run(TaskRunner& runner, TaskContext& context);
  std::string Export(int64_t task) const;

 private:
  /// Each item is one task of the step. Only probes go several together.
  std::vector<std::vector<FragmentTask>> groups_;
  /// The first of them that no thread of this process has taken.
  std::atomic<size_t> untaken_ = 0;
};

/// The tasks that `TaskList::Export` has put together.
Result<std::vector<FragmentTask>> ParseTaskGroup(std::string_view message);

int64_t CountFragments(std::span<const FragmentTask> tasks);
/// What these tasks add to the totals.
Progress ProgressOf(std::span<const FragmentTask> tasks);

}  // namespace pennon::job
