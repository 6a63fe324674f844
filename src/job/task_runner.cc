// The memory limit is shared out as a quarter for rows that are read ahead, a quarter for the
// batches in and around the transform, three eighths for the writers and an eighth for metadata.

#include "job/task_runner.h"

#include <arrow/record_batch.h>

#include "job/fragment_output.h"
#include "job/stopwatch.h"

namespace pennon::job {
namespace {

template <typename T>
T AtRows(T outcome, int64_t fragment_id, const RowSet& rows) {
  return In(std::move(outcome), "fragment ", fragment_id, ", rows ", rows.bounds().begin, " to ",
            rows.bounds().end - 1);
}

}  // namespace

TaskRunner::TaskRunner(const Spec& spec, const BoundSpec& bound, table::Storage storage,
                       Workers& workers, int tasks_at_once, InferFields infer)
    : spec_(spec),
      bound_(bound),
      workers_(workers),
      tasks_at_once_(tasks_at_once),
      infer_(std::move(infer)),
      settings_{std::move(storage),
                spec.targets,
                {.version = spec.file_version,
                 .cache_bytes = spec.memory_limit / 8 * 3 / tasks_at_once,
                 .stop = workers.stop(),
                 .blobs = spec.blobs}} {}

table::ScanPlan TaskRunner::PlanScan(const FragmentTask& task) {
  const int64_t batches_at_once = workers_.count() + 2 * tasks_at_once_;
  return {.storage = settings_.storage,
          .fragments = {task.fragment},
          .projection = bound_.inputs,
          .filter = bound_.filter,
          .batch_rows = spec_.batch_size,
          .batch_bytes = spec_.memory_limit / std::max<int64_t>(8, 2 * batches_at_once),
          .ahead_bytes = spec_.memory_limit / 4 / tasks_at_once_,
          .ahead_units = static_cast<int>(CeilDiv(Cores(), tasks_at_once_)),
          .stop = workers_.stop()};
}

Result<TaskRunner::Call> TaskRunner::Start(table::ScanBatch batch) {
  const std::lock_guard lock(first_batch_);
  Call call{std::move(batch.rows), workers_.Call(std::move(batch.values))};
  if (!settings_.fields.empty()) return call;
  Result<Workers::Batch> values = AtRows(call.values.get(), batch.fragment_id, call.rows);
  const Status status =
      values.ok() ? infer_(*(*values)->schema()).Value(&settings_.fields) : values.status();
  if (!status.ok()) {
    workers_.Fail(status);  // Before the next task takes the lock and tries again.
    return status;
  }
  std::promise<Result<Workers::Batch>> computed;
  computed.set_value(std::move(values));
  call.values = computed.get_future();
  return call;
}

Result<Receipt> TaskRunner::Run(const FragmentTask& task, io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, task.fragment.Parse());
  FragmentOutput output(spec_, settings_, fragment, files);
  table::Scan scan(PlanScan(task));
  // One more than its share of the workers, so that none waits while a result is written.
  const auto most_calls = static_cast<size_t>(CeilDiv(workers_.count(), tasks_at_once_) + 1);
  std::deque<Call> calls;
  int64_t scanned = 0;
  for (bool more = true; more || !calls.empty();) {
    Stopwatch watch;
    if (more && calls.size() < most_calls) {
      ARROW_ASSIGN_OR_RAISE(std::optional<table::ScanBatch> batch, scan.Next());
      counters_.read_seconds += watch.Lap();
      more = batch.has_value();
      if (more) {
        ARROW_ASSIGN_OR_RAISE(calls.emplace_back(), Start(*std::move(batch)));
      }
      continue;
    }
    const RowSet& rows = calls.front().rows;
    ARROW_ASSIGN_OR_RAISE(const Workers::Batch values,
                          AtRows(calls.front().values.get(), fragment.id, rows));
    watch.Lap();
    const Status written = output.Write(rows, *values);
    ARROW_RETURN_NOT_OK(written.IsInvalid() ? AtRows(written, fragment.id, rows) : written);
    counters_.write_seconds += watch.Lap();
    counters_.rows_updated += rows.size();
    counters_.rows_scanned += rows.bounds().end - std::exchange(scanned, rows.bounds().end);
    calls.pop_front();
  }
  Stopwatch watch;
  ARROW_ASSIGN_OR_RAISE(Receipt receipt, output.Finish(bound_.watched));
  counters_.write_seconds += watch.Lap();
  counters_.rows_scanned += fragment.physical_rows - scanned;
  return receipt;
}

PerWorker WorkerFunctions(const Transform& transform, const BoundSpec& bound) {
  if (const auto* own = std::get_if<PerWorker>(&transform)) return *own;
  BatchFunction shared = [&bound](const Workers::Batch& rows) {
    return bound.computation->Evaluate(*rows);
  };
  if (const auto* function = std::get_if<BatchFunction>(&transform)) shared = std::cref(*function);
  return {[shared]() -> Result<BatchFunction> { return shared; }};
}

}  // namespace pennon::job
