#pragma once

#include "job/plan.h"
#include "job/workers.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// Runs tasks in this process: scan, transform and write, all overlapped. Thread-safe.
class TaskRunner {
 public:
  /// Gives the fields of new columns from the schema of the first result.
  using InferFields = std::function<Result<std::vector<file::Field>>(const arrow::Schema&)>;

  struct Counters {
    std::atomic<int64_t> rows_scanned = 0;
    std::atomic<int64_t> rows_updated = 0;
    std::atomic<double> read_seconds = 0;
    std::atomic<double> write_seconds = 0;
  };

  /// `tasks_at_once` share the memory limit. The references must outlive the runner.
  TaskRunner(const Spec& spec, const BoundSpec& bound, table::Storage storage, Workers& workers,
             int tasks_at_once, InferFields infer);

  Result<Receipt> Run(const FragmentTask& task, io::UncommittedFiles& files);

  /// Empty if they were to be inferred and no row has matched. Not while tasks run.
  const std::vector<file::Field>& targets() const { return settings_.fields; }
  const Counters& counters() const { return counters_; }

 private:
  struct Call {
    RowSet rows;
    std::future<Result<Workers::Batch>> values;
  };

  table::ScanPlan PlanScan(const FragmentTask& task);
  Result<Call> Start(table::ScanBatch batch);

  const Spec& spec_;
  const BoundSpec& bound_;
  Workers& workers_;
  const int tasks_at_once_;
  const InferFields infer_;
  table::DataSettings settings_;
  /// Held while the first batch is computed, alone, to learn the types of new columns.
  std::mutex first_batch_;
  Counters counters_;
};

/// The transform of `request` or `bound`, in the one form that `Workers` takes.
PerWorker WorkerFunctions(const Transform& transform, const BoundSpec& bound);

}  // namespace pennon::job
