// Running an operation's tasks in other processes, which need share only the table's store. Tasks
// and their results are plain bytes without credentials, for the same release of Pennon.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/status.h>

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
  /// Reports progress. Call it about ten times a second.
  std::function<arrow::Status()> tick;
};

/// Has `RunTask` called for every task, and returns when all results are accepted; or at the first
/// failure, also of `accept` or `tick`. It is called, and calls those, on the operation's thread.
using Executor = std::function<arrow::Status(const TaskSet&)>;

}  // namespace pennon
