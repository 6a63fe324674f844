// What a job does, apart from how it is run. The coordinator asks an operation for a step of tasks,
// runs those, and asks again. When no task is left, it commits what the operation proposes.
#pragma once

#include "job/calls/scheduler.h"
#include "job/output/output_set.h"
#include "job/output/row_mover.h"
#include "job/progress.h"
#include "job/spec.h"
#include "table/commit/commit.h"
#include "table/job_folder.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// What an operation may still do about work that other writers have voided.
enum class Patience : uint8_t {
  /// Do it again.
  kRedo,
  /// Only copy the values that are still right, with no call of a transform.
  kSalvage,
  /// Nothing. It proposes what stands, or else reports a conflict.
  kNone,
};

/// What an operation plans on.
struct JobState {
  const table::Snapshot& head;
  /// What other writers did from the job's start up to `head`.
  const table::History& history;
  OutputSet& outputs;
  Patience patience;
  /// Set for `Apply`.
  RowMover* mover = nullptr;
  /// Whether `Apply` is called while tasks run.
  bool midway = false;
};

/// Tasks that may run in any order, and each more than once. They are numbered from 0.
struct Step {
  int64_t tasks = 0;
  /// For the log, such as "compute".
  std::string_view purpose;
  /// Set if the step begins a round of redoing work: what other writers did to cause that.
  std::string redo_reason;
  /// The most tasks at once on local threads.
  int width = 1;
  /// For a task that calls back into the caller. It never goes to an executor.
  bool on_calling_thread = false;
  /// As in `TaskSet`.
  bool calls_transform = false;
  bool more_calls_follow = false;
  /// The failed rows that count against `max_errors` already.
  int64_t rows_failed = 0;
  /// Whether the transform has given the job any value, in this run or an earlier one.
  bool transform_works = false;
  /// What the step adds to the job's progress when it starts.
  Progress progress;
};

/// What a task works with, in whichever process it runs.
struct TaskContext {
  const Spec& spec;
  const table::JobFolder& folder;
  /// Tells this coordinator's files from those of other runs of the job.
  const std::string& run;
  Scheduler& calls;
  ProgressMeter& meter;
  StopCheck stop;
  /// Hands over part of the task's output ahead of its end. A failure ends the job.
  std::function<Status(Output)> deliver;
  /// The files of the task. They pass to the job if it succeeds, and are removed if it fails.
  io::UncommittedFiles files;
  /// Set if no record will name the files, and whoever takes the task's output syncs this first.
  io::SyncGroup* sync_group = nullptr;

  /// For files of the job's targets in the table's data directory.
  table::DataSettings ForTable() const {
    return {.storage = folder.table(),
            .fields = spec.targets,
            .options = {.version = spec.file_version,
                        .sync_group = sync_group,
                        .stop = stop,
                        .blobs = spec.blobs},
            .prefix = folder.file_prefix() + run + "-"};
  }
};

/// What an operation would commit on top of the head.
struct Proposal {
  /// Nothing if there is nothing to commit.
  std::optional<table::Change> change;
  /// The files of the job's outputs that the change names.
  std::vector<table::DataFile*> files;
  /// A fragment in which the change replaces the values of the targets, if there is one.
  std::optional<int64_t> rewritten_fragment;
  /// The counts of rows. The coordinator adds the version and the costs.
  JobResult result;
  /// Whether the job goes on after this commit, with its workers still up.
  bool more_follows = false;
};

class Operation {
 public:
  virtual ~Operation() = default;

  /// The fields for which the history must note every rewrite.
  virtual table::FieldIds watched() const { return {}; }
  /// A hash of the values that the caller supplied, if any. A replay must have the same.
  virtual std::optional<uint64_t> source_hash() const { return std::nullopt; }

  /// Is shown each advance of the history, and gives a conflict if that rules the job out. It may
  /// be called on another thread while tasks run, but never together with `Plan` or `Apply`.
  virtual Status Follow(const table::History& history, const StopCheck& stop) = 0;

  /// The next step. One without tasks says that the operation is ready to commit on this head.
  virtual Result<Step> Plan(const JobState& state) = 0;

  /// Runs a task of the last step in this process. Thread-safe.
  virtual Result<Output> Run(int64_t task, TaskContext& context) = 0;
  /// The same task as bytes, for the function that `ops/run_task.cc` has for this operation.
  virtual std::string Export(int64_t /*task*/) const { return {}; }
  /// Is shown each output that a task gives or delivers, one at a time. A failure ends the job.
  virtual Status Accept(int64_t /*task*/, const Output& /*output*/) { return Status::OK(); }

  /// Called after `Plan` has given no task, perhaps more than once. With a `commit_period` it is
  /// also called while tasks run, on another thread than `Accept`, and proposes what is finished.
  virtual Result<Proposal> Apply(const JobState& state) = 0;
  /// Is told that the last proposal has been committed, and has made `head` of `before`. The two
  /// are the same if it had no change.
  virtual Status NoteCommit(const table::Snapshot& /*before*/, const table::Snapshot& /*head*/,
                            OutputSet& /*outputs*/) {
    return Status::OK();
  }
};

}  // namespace pennon::job
