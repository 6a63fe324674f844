#pragma once

#include "job/ops/transform/failure_tally.h"
#include "job/ops/transform/task_list.h"
#include "job/ops/transform/task_size.h"
#include "job/state/job.h"

namespace pennon::job {

/// A round computes whatever no receipt stands for, and then joins the fragments that are in
/// pieces. For other processes it first probes the filter, and has a first batch give new columns
/// their types. That spares the workers with a model the fragments without a match.
class TransformOperation final : public Operation {
 public:
  struct Settings {
    /// Whether the tasks run in other processes.
    bool elsewhere = false;
    /// For the tasks in this process.
    int threads = 1;
    TaskSize task_size;
    /// Whether the caller named the version whose inputs count.
    bool pinned = false;
    table::CommitCast commit_cast;
  };

  /// The references must outlive it. It sets the targets of the job's spec if they are unknown.
  TransformOperation(Job& job, const BoundSpec& bound, Settings settings);

  table::FieldIds watched() const override { return bound_.watched; }
  Status Follow(const table::History& history, const StopCheck& stop) override;
  Result<Step> Plan(const JobState& state) override;
  Result<Output> Run(int64_t task, TaskContext& context) override;
  std::string Export(int64_t task) const override;
  Status Accept(int64_t task, const Output& output) override;
  Result<Proposal> Apply(const JobState& state) override;

 private:
  /// What the head's fragments still need.
  struct Remaining {
    std::vector<FragmentTask> compute;
    std::vector<FragmentTask> join;
    /// Those of `compute` whose fragments have values that are worth saving.
    std::vector<FragmentTask> salvage;
  };

  Status LearnTargets(const table::Snapshot& head);
  Carry::Reach ReachOfCarrying() const;
  /// Also fills `complete_` and `unfinished_`.
  Result<Remaining> Review(const JobState& state);
  Step BeginRound(const table::Snapshot& head, Remaining remaining, std::string redo_reason);
  Step NextInRound(Remaining remaining);
  Step StepOf(FragmentTask::Mode mode, std::vector<FragmentTask> tasks);

  Spec& spec_;
  const table::JobFolder& folder_;
  const BoundSpec& bound_;
  const Settings settings_;
  TaskRunner runner_;

  /// Edits of the targets that it does not read; and of all that it reads, if it is pinned.
  table::EditTracker target_edits_;
  table::EditTracker input_edits_;
  Carry carry_;

  /// The tasks of the last step, and their mode.
  TaskList tasks_;
  std::optional<FragmentTask::Mode> mode_;
  FailureTally tally_{spec_, settings_.elsewhere};
  /// Set once it has given up on redoing work: why that would have been needed.
  std::string starved_;

  std::vector<Receipt*> complete_;
  /// The fragments that were appended or are given up, and the matching rows of each such state.
  std::vector<table::FragmentEntry> unfinished_;
  std::map<std::string, int64_t, std::less<>> matches_;
};

}  // namespace pennon::job
