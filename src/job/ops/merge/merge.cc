#include "job/ops/merge/merge.h"

#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>
#include <arrow/util/iterator.h>

#include "base/task.h"
#include "job/ops/merge/planning.h"

namespace pennon::job {
namespace {

using PartsOf = std::function<Result<std::vector<std::string>>(const Staged::Ptr&, StepRunner&)>;

Result<Outcome> RunMerge(const table::Snapshot& head, const arrow::Schema& schema,
                         const PartsOf& write_parts, const MergeOptions& options,
                         MergePurpose purpose, SoleWriter* sole) {
  if (options.concurrency.value_or(1) < 1) return Status::Invalid("concurrency must be positive");
  if (options.conflict_retries < 0) return Status::Invalid("conflict_retries cannot be negative");
  ARROW_ASSIGN_OR_RAISE(Job job, OpenMergeJob(head, schema, options.job, false, options.dry_run));
  std::unique_ptr<arrow::internal::TemporaryDir> scratch;
  if (options.dry_run) {
    ARROW_ASSIGN_OR_RAISE(scratch, arrow::internal::TemporaryDir::Make("pennon-"));
    ARROW_ASSIGN_OR_RAISE(const auto storage,
                          table::Storage::Open(scratch->path().ToString(), {{{"fsync", "false"}}},
                                               job.spec.memory().metadata_cache()));
    job.folder = job.folder.HomedIn(storage);
  }
  purpose.note.message = options.commit_message;
  Coordinator coordinator(
      std::move(job),
      {.work = Work::kMerge,
       .run = {.executor = options.executor, .progress = options.progress, .stop = purpose.stop},
       .note = purpose.note,
       .conflict_retries = options.conflict_retries});
  const auto prepare = [&]() -> Result<std::unique_ptr<MergeOperation>> {
    const Stopwatch watch;
    Job& running = coordinator.job();
    StepRunner& runner = coordinator.runner();
    ARROW_RETURN_NOT_OK(SetUpdateMode(options.write_mode, running.head.schema(), running.spec));
    if (sole != nullptr && !options.executor && running.spec.join == Join::kKey &&
        !options.dry_run) {
      sole->before_spill = [&running] { return running.EnsureRecorded(); };
    } else {
      ARROW_RETURN_NOT_OK(running.EnsureRecorded());
    }
    ARROW_ASSIGN_OR_RAISE(
        const auto parts,
        write_parts(std::make_shared<Staged>(running, coordinator.run()), runner));
    runner.meter().AddCosts({.seconds = {.read = watch.Elapsed()}});
    // From here on, the rows that count are the table's.
    runner.meter().Add({.rows_scanned = -runner.meter().progress().rows_scanned});
    ARROW_ASSIGN_OR_RAISE(running.head, running.head.Latest());
    return MergeOperation::Make(running, parts,
                                {options.concurrency, options.require_full_coverage, purpose.hooks,
                                 purpose.unique_outside, sole ? sole->held : nullptr});
  };
  const auto operation = CatchOutOfMemory(prepare);
  return operation.ok() ? coordinator.Run(**operation) : coordinator.WindUp(operation.status());
}

}  // namespace

Result<Outcome> Merge(const table::Snapshot& head, const arrow::Schema& schema,
                      const WriteParts& write_parts, const MergeOptions& options) {
  const auto write = [&](const Staged::Ptr& job, StepRunner&) { return write_parts(job); };
  return RunMerge(head, schema, write, options, {}, nullptr);
}

Result<Outcome> Merge(const table::Snapshot& head, arrow::RecordBatchReader& source,
                      const MergeOptions& options, const MergePurpose& purpose) {
  SoleWriter sole{.head = head, .batches_last = options.batches_last};
  const auto write = [&](const Staged::Ptr& job,
                         StepRunner& runner) -> Result<std::vector<std::string>> {
    const auto next = [&]() -> Result<BatchPtr> {
      ARROW_ASSIGN_OR_RAISE(BatchPtr batch, source.Next());
      if (batch) runner.meter().Add({.rows_scanned = batch->num_rows()});
      return batch;
    };
    ARROW_ASSIGN_OR_RAISE(const auto counted,
                          arrow::RecordBatchReader::MakeFromIterator(
                              arrow::MakeFunctionIterator(next), source.schema()));
    ARROW_ASSIGN_OR_RAISE(std::string part, job->Write(*counted, runner.stop(), &sole));
    return std::vector{std::move(part)};
  };
  return RunMerge(head, *source.schema(), write, options, purpose, &sole);
}

}  // namespace pennon::job
