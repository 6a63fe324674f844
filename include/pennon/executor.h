// Running an operation's tasks in other processes, which need share only the table's store. Tasks
// and their results are plain bytes without credentials, for the same release of Pennon.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/result.h>

namespace pennon {

/// Tasks that may run in any order, and each more than once.
struct TaskSet {
  /// What they share. Give it to `RunTask` with each of them.
  std::string job;
  std::vector<std::string> tasks;
  /// Whether they call the transform. The others only read and write.
  bool transforms = false;
  /// Whether more tasks that call the transform are sure to follow. Otherwise a worker that has
  /// loaded a model may be released as soon as no task is left for it.
  bool more_calls_follow = false;
  /// Takes one result for each task.
  std::function<arrow::Status(std::string_view result)> accept;
  /// For `CheckIn`: takes the note of a running task.
  std::function<arrow::Status(std::string_view note)> note;
  /// For `CheckIn`: what running tasks must know now, given the most that can run at once from now
  /// on. Those share the job's `rate_limit`, and its `concurrency` for calls.
  std::function<std::string(int64_t most_running)> brief;
  /// Whether they have such limits to share. Then no more than `most_at_once` may run together.
  bool share_limits = false;
  int64_t most_at_once = INT64_MAX;
  /// Whether they record their answers. Then it pays to let them end their calls after a failure.
  bool keeps_answers = false;
  /// Reports progress. Call it about ten times a second.
  std::function<arrow::Status()> tick;
};

/// A running task's line to its executor. It is called as the task starts and then about ten times
/// a second, with a note for `TaskSet::note`, and gives the newest `TaskSet::brief` that it has. A
/// failure stops the task, which first records what it can. Without one, progress shows only as
/// tasks end, and all tasks of a set share the limits.
using CheckIn = std::function<arrow::Result<std::string>(std::string_view note)>;

/// Has `RunTask` called for every task, and returns when all results are accepted; or at the first
/// failure, also of `accept` or `tick`. It is called, and calls those, on the operation's thread.
using Executor = std::function<arrow::Status(const TaskSet&)>;

}  // namespace pennon
