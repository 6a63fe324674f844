// The one loop of every job:
//
//     plan ──> run the tasks ──> plan ──> ... ──> commit
//       ^                                           │
//       └──────── other writers voided some work ───┘
//
// The operation says what to do. The coordinator owns all the rest: following other writers, the
// rounds of redoing, the job's files, committing exactly once, and winding up.
#pragma once

#include "base/log.h"
#include "job/output/file_keeper.h"
#include "job/state/commit_intent.h"
#include "job/step_runner.h"
#include "table/commit/commit_note.h"

namespace pennon::job {

struct Outcome {
  JobResult result;
  /// The version that `result` names, or a later one.
  table::Snapshot snapshot;
};

struct CoordinatorOptions {
  /// For an operation whose tasks can run in other processes.
  Work work = Work::kTransform;
  RunOptions run;
  /// What its commits say about themselves, if it names an operation. The columns are the targets.
  table::CommitNote note;
  int conflict_retries = 10;
  /// Whether tasks record their receipts if the job has an id. Then a later run starts from those,
  /// and a failure keeps them.
  bool checkpoints = false;
  /// Whether a resumed job takes the rows that were appended since its start for its own.
  bool adopts_appended_rows = false;
  /// Off for an operation that replaces the table, and so has no use for its history.
  bool follows_writers = true;
  /// Whether the job stays open when this run fails, as a staged job does.
  bool job_outlives_run = false;
  /// How often a running step looks at what other writers have done.
  std::chrono::milliseconds watch_period = std::chrono::minutes(1);
  /// If set, finished work is committed this often while a step runs. The table itself then tells
  /// how far the job has come, so the job is removed at its end, even if it has an id.
  std::optional<std::chrono::milliseconds> commit_period;
};

/// One run of a job. Not thread-safe.
class Coordinator {
 public:
  Coordinator(Job job, CoordinatorOptions options);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  /// The operation may refer to it. It changes the spec only while it plans.
  Job& job() { return job_; }
  const std::string& run() const { return run_; }
  StepRunner& runner() { return runner_; }

  /// Does the whole job, and winds it up.
  Result<Outcome> Run(Operation& operation);

  // The same in parts, for a caller that runs the last step by hand.
  /// Plans the first step, unless the job has committed before.
  Status Begin(Operation& operation);
  const Step& step() const { return step_; }
  /// Runs the step, and plans the next.
  Status Advance();
  /// Takes the results of the step's tasks, and plans the next.
  Status Advance(std::span<const std::string> results);
  /// Call when the step has no tasks. Gives false if other writers have made another necessary.
  Result<bool> TryCommit(const StopCheck& stop);
  /// Set once the job has ended well.
  const std::optional<Outcome>& outcome() const { return outcome_; }
  /// Keeps only a checkpoint. Gives the outcome if another driver has committed the job, and else
  /// the failure.
  Result<Outcome> WindUp(const Status& failure);

 private:
  JobState State();
  Status Follow(const table::Snapshot& head, const StopCheck& stop);
  Status LoadCheckpoint();
  /// `redo_reason` replaces the operation's, which can only suspect other writers.
  Status PlanStep(std::string_view redo_reason = {});
  /// The work of the thread that runs beside a step.
  void Watch(const StopCheck& stop);
  /// The same, at each `commit_period`.
  void CommitFinished(const StopCheck& stop);
  /// Gives the new head. `proposal_` is set unless the commit needs more work first. A commit
  /// `midway` through a step plans nothing.
  Result<table::Snapshot> CommitProposal(bool midway, const StopCheck& stop);
  /// Sets the outcome if an earlier call, or another driver, has committed the job.
  Status LookForCommit(const table::Snapshot& head);
  /// The operation's proposal; or nothing if files that it needs were lost or have been renamed.
  Result<std::optional<Proposal>> Propose(const JobState& state, const StopCheck& stop);
  Result<std::optional<table::Change>> Derive(const table::Snapshot& head, bool midway,
                                              RowMover& mover, const StopCheck& stop);
  Status Announce(const std::string& transaction_file);
  CommitRecord RecordOf(int64_t version);
  void KeepCheckpoint(const Status& failure);

  template <typename... Parts>
  void Note(LogLevel level, const Parts&... parts) const {
    Log(level, "job '", job_.folder.id(), "' on ", job_.folder.table().root().name(), ": ",
        parts...);
  }

  Job job_;
  const CoordinatorOptions options_;
  const std::string run_;
  const Stopwatch clock_;
  Stopwatch committing_;
  OutputSet outputs_;
  FileKeeper files_{job_, run_};
  StepRunner runner_{job_, options_.work, run_, options_.run};

  Operation* operation_ = nullptr;
  std::optional<table::History> history_;
  Step step_;
  /// The version that `step_` was planned on.
  int64_t planned_version_ = 0;
  int rounds_ = 0;
  int64_t watches_ = 0;
  /// What is being committed.
  std::optional<Proposal> proposal_;
  /// Whether this run's intent may be recorded.
  bool announced_ = false;
  /// Set while a version may name files that `files_` does not know to be committed.
  bool may_have_landed_ = false;
  std::optional<Outcome> outcome_;
};

}  // namespace pennon::job
