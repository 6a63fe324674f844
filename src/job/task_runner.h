#pragma once

#include "job/fragment_task.h"
#include "job/plan.h"
#include "job/workers.h"
#include "table/job_folder.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// Runs tasks in this process: scan, transform and write, all overlapped. Thread-safe.
class TaskRunner {
 public:
  struct Settings {
    table::Storage storage;
    /// Files go there, and are recorded if the job has an id; or else they go into the table, and
    /// to `owner`.
    std::optional<table::JobFolder> folder;
    io::UncommittedFiles* owner = nullptr;
    /// They share the memory limit.
    int tasks_at_once = 1;
    /// The names that new columns cannot have.
    file::Schema taken;
    /// Is given each receipt as soon as there is one, on the task's thread.
    std::function<Status(Receipt)> accept;
  };

  /// The references must outlive the runner. If the targets of `spec` are unknown, the first batch
  /// sets them.
  TaskRunner(Spec& spec, const BoundSpec& bound, Workers& workers, Settings settings);

  /// A failure also fails the workers. A task whose fragment has gone by right, after a compaction
  /// and a cleanup, just ends; the commit then finds the rows where they are now.
  Status Run(const FragmentTask& task);

  int64_t rows_scanned() const { return rows_scanned_; }
  /// The rows that have values, and the seconds by stage.
  JobResult costs() const;

 private:
  class Pieces;

  Status Compute(const FragmentTask& task, Pieces& pieces);
  Status Probe(const FragmentTask& task, Pieces& pieces);
  Status Join(const FragmentTask& task, Pieces& pieces);
  table::ScanPlan PlanScan(const FragmentTask& task) const;
  /// SQL puts off the rows that it cannot compute within `max_bytes`.
  Result<Workers::Reply> Call(const table::ScanBatch& batch, int64_t max_bytes);
  Status Infer(const arrow::Schema& computed);
  bool IsObsolete(const FragmentTask& task) const;

  Spec& spec_;
  const BoundSpec& bound_;
  Workers& workers_;
  const Settings settings_;
  table::DataSettings data_;
  /// Held while the first batch is computed, alone, to learn the types of new columns.
  std::mutex first_batch_;
  std::atomic<int64_t> rows_scanned_ = 0;
  std::atomic<int64_t> rows_updated_ = 0;
  std::atomic<double> read_seconds_ = 0;
  std::atomic<double> write_seconds_ = 0;
};

/// The transform of `request` or `bound`, in the one form that `Workers` takes.
PerWorker WorkerFunctions(const Transform& transform, const BoundSpec& bound);

}  // namespace pennon::job
