#include "job/ops/transform/transform.h"

#include "base/task.h"
#include "job/ops/transform/operation.h"
#include "job/state/checkpoint.h"

namespace pennon::job {
namespace {

/// It does not depend on the table, which the job itself may have changed.
Result<JobRequest> JobRequestOf(const TransformRequest& request, const JobOptions& options) {
  std::vector<std::string> expressions;
  if (const auto* columns = std::get_if<SqlColumns>(&request.transform)) {
    for (const auto& [name, text] : *columns) expressions.push_back(name + " = " + text);
  } else if (!options.job_id.empty() && options.transform_version.empty()) {
    return Status::Invalid("with a job_id, a function needs a transform_version");
  }
  JobRequest job{.operation = request.kind == Kind::kUpdate ? "update_columns" : "add_columns",
                 .id = options.job_id,
                 .arguments = CommonArguments(options.read_version, options.blobs),
                 .read_version = options.read_version,
                 .shared = options.executor || options.rows_per_task,
                 .dry_run = options.dry_run};
  job.arguments.insert(
      {{"transform", Spell(expressions)},
       {"transform_version", options.transform_version},
       {"filter", options.filter},
       {"read_columns", options.read_columns ? Spell(*options.read_columns) : ""},
       {"columns", Spell(request.columns)},
       {"output_schema", request.output_schema ? Spell(*request.output_schema) : ""}});
  return job;
}

/// Takes what an earlier try of the task has recorded, and gives the tasks for the other rows.
Result<std::vector<FragmentTask>> SkipRecorded(const FragmentTask& task, const BoundSpec& bound,
                                               TaskContext& context, Output& output) {
  if (task.mode != FragmentTask::Mode::kCompute || !context.folder.named())
    return std::vector{task};
  ARROW_ASSIGN_OR_RAISE(auto receipts, ReadReceipts(context.folder, task.fragment.id()));
  std::erase_if(receipts, [&](const Receipt& receipt) {
    return RowSet(receipt.rows).Within(task.rows).empty() ||
           (!context.spec.max_errors && !receipt.failures.empty());
  });
  OutputSet recorded;
  recorded.Add({std::move(receipts)});
  ARROW_ASSIGN_OR_RAISE(const auto standing,
                        recorded.Standing(context.folder.table(), task.fragment, bound.watched));
  RowSet gaps(task.rows);
  for (const Receipt* receipt : standing) {
    output.receipts.push_back(*receipt);
    gaps = gaps.Minus(RowSet(receipt->rows));
  }
  context.meter.Add({.rows_scanned = task.rows.size() - gaps.size()});
  std::vector<FragmentTask> left;
  for (const Range rows : gaps.ranges()) left.emplace_back(task).rows = rows;
  return left;
}

}  // namespace

Result<Outcome> RunTransform(const table::Snapshot& head, const TransformRequest& request,
                             const JobOptions& options, const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(CheckOptions(options));
  ARROW_ASSIGN_OR_RAISE(const JobRequest asked, JobRequestOf(request, options));
  const auto plan = [&](const table::Snapshot& start) {
    return PlanTransform(start, request, options);
  };
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(head, asked, plan));
  TuneTransform(options, job.spec);
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(job.spec));
  const int workers = options.concurrency.value_or(bound.computation ? Cores() : 1);
  const bool pinned = options.read_version.index() != 0;
  Coordinator coordinator(std::move(job),
                          {.work = Work::kTransform,
                           .run = {.executor = options.executor,
                                   .transform = bound.WorkerFunctions(request.transform),
                                   .workers = options.dry_run ? 1 : workers,
                                   .progress = options.progress,
                                   .stop = stop},
                           .conflict_retries = options.conflict_retries,
                           .checkpoints = true,
                           .adopts_appended_rows = !pinned});
  TransformOperation operation(
      coordinator.job(), bound,
      {.elsewhere = options.executor && !options.dry_run,
       .workers = workers,
       .rows_per_task = options.dry_run ? INT64_MAX : options.rows_per_task.value_or(INT64_MAX),
       .pinned = pinned,
       .commit_cast = request.commit_cast});
  return coordinator.Run(operation);
}

Result<Output> RunTransformTask(std::string_view task, const BoundSpec& bound, bool has_function,
                                TaskContext& context) {
  ARROW_ASSIGN_OR_RAISE(const auto group, ParseTaskGroup(task));
  TaskRunner runner(bound, {.shares_types = true});
  Output output;
  for (const FragmentTask& whole : group) {
    if (whole.calls_transform() && !bound.computation && !has_function) {
      return Status::Invalid("this task needs the transform");
    }
    ARROW_ASSIGN_OR_RAISE(const auto left, SkipRecorded(whole, bound, context, output));
    for (const FragmentTask& each : left) ARROW_RETURN_NOT_OK(runner.Run(each, context, output));
  }
  return output;
}

}  // namespace pennon::job
