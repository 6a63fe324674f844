#pragma once

#include "job/operation.h"
#include "job/ops/transform/fragment_task.h"
#include "job/ops/transform/planning.h"

namespace pennon::job {

/// Runs the tasks of a transform in this process: scan, call and write, all overlapped.
/// Thread-safe.
class TaskRunner {
 public:
  struct Settings {
    /// These share the memory limit.
    int tasks_at_once = 1;
    /// The names that new columns cannot have.
    file::Schema taken;
    /// Whether other processes may be learning the types of the new columns too.
    bool shares_types = false;
  };

  /// `bound` must outlive the runner.
  TaskRunner(const BoundSpec& bound, Settings settings)
      : bound_(bound), settings_(std::move(settings)) {}

  /// Adds the task's receipts to `output`. A task whose fragment has gone by right, after a
  /// compaction and a cleanup, just ends; the next plan finds the rows where they are now.
  Status Run(const FragmentTask& task, TaskContext& context, Output& output);

  /// The new columns, if the spec has none and a first batch has given them. Call it between steps.
  const std::vector<file::Field>& inferred_targets() const { return inferred_; }

 private:
  class Fragment;

  const BoundSpec& bound_;
  const Settings settings_;
  /// Held while the first batch is computed, alone, to learn the types of new columns.
  std::mutex first_batch_;
  std::vector<file::Field> inferred_;
};

}  // namespace pennon::job
