#include "job/ops/transform/transform.h"

#include <ranges>

#include "base/task.h"
#include "file/blob/form.h"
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

table::CommitNote NoteOf(const TransformRequest& request, const JobOptions& options) {
  constexpr auto kOperations =
      std::to_array<const char*>({"add_columns", "update_columns", "cast"});
  table::CommitNote note{.operation = kOperations[static_cast<size_t>(request.kind) - 1],
                         .transform = options.transform_name,
                         .transform_version = options.transform_version,
                         .message = options.commit_message};
  if (const auto* columns = std::get_if<SqlColumns>(&request.transform)) {
    const auto names = std::views::keys(*columns);
    const auto sql = std::views::values(*columns);
    note.transform = table::SpellSql(std::vector(names.begin(), names.end()),
                                     std::vector(sql.begin(), sql.end()));
  }
  return note;
}

/// Delivers what an earlier try of the task has recorded, and takes those rows out of it.
Status SkipRecorded(FragmentTask& task, const BoundSpec& bound, TaskContext& context) {
  if (task.mode != FragmentTask::Mode::kCompute || !context.folder.named()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto receipts, ReadReceipts(context.folder, task.fragment.id()));
  for (Receipt& receipt : receipts) receipt.ReopenFailures();
  OutputSet recorded;
  recorded.Add({std::move(receipts)});
  ARROW_ASSIGN_OR_RAISE(const auto standing,
                        recorded.Standing(context.folder.table(), task.fragment, bound.watched));
  const int64_t before = task.size();
  for (const Receipt* receipt : standing) {
    const RowSet more = receipt->Answered().Within(task.rows).Minus(task.answered);
    if (more.empty()) continue;
    task.answered = task.answered.Union(more);
    ARROW_RETURN_NOT_OK(context.deliver({{*receipt}}));
  }
  context.meter.Add({.rows_scanned = before - task.size()});
  return Status::OK();
}

/// Whether the fragments are so many and so small that the job mostly waits for its store.
bool HasManySmallFragments(const table::Snapshot& head) {
  constexpr size_t kMany = 64;
  constexpr int64_t kSmallBytes = 4 << 20;
  const auto& fragments = head.manifest().fragments;
  if (fragments.size() < kMany || std::ranges::any_of(head.schema().fields, file::HasBlobs))
    return false;
  const auto longest =
      std::ranges::max_element(fragments, {}, &table::FragmentEntry::physical_rows)->Parse();
  if (!longest.ok()) return false;  // Its task reports that.
  int64_t bytes = 0;
  for (const table::DataFile& file : longest->files)
    bytes += file.size > 0 ? std::min(file.size, kSmallBytes) : kSmallBytes;
  return bytes < kSmallBytes;
}

/// Enough to hide a remote store's latency, or to let a disk sync several small files together.
int ThreadsForStore(const table::Snapshot& head) {
  if (head.storage().remote()) return HasManySmallFragments(head) ? 32 : 4;
  return HasManySmallFragments(head) ? 8 : 0;
}

}  // namespace

// Two threads keep a single worker fed across the ends of fragments. More serve more workers, or
// wait for the store, as far as memory allows.
int ThreadsFor(const Job& job) {
  if (job.spec.deduplicate) return 1;
  const int wanted = std::max({2, std::min(job.spec.limits.concurrency, Cores()),
                               std::min(Cores() / 2, 8), ThreadsForStore(job.head)});
  const int64_t fragments = std::max<int64_t>(1, std::ssize(job.head.manifest().fragments));
  return static_cast<int>(
      std::min<int64_t>({wanted, job.spec.memory().transform_tasks(), fragments}));
}

Result<Outcome> RunTransform(const table::Snapshot& head, const TransformRequest& request,
                             const JobOptions& options, const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(CheckOptions(request.transform, options));
  ARROW_ASSIGN_OR_RAISE(const JobRequest asked, JobRequestOf(request, options));
  const auto plan = [&](const table::Snapshot& start) -> Result<Spec> {
    ARROW_ASSIGN_OR_RAISE(Spec spec, PlanTransform(start, request, options));
    ARROW_RETURN_NOT_OK(SetUpdateMode(options.write_mode, start.schema(), spec));
    return spec;
  };
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(head, asked, plan));
  TuneTransform(request.transform, options, job.spec);
  ARROW_RETURN_NOT_OK(SetUpdateMode(options.write_mode, job.head.schema(), job.spec));
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(job.spec));
  const int threads = ThreadsFor(job);
  Callable callable = bound.CallableFor(request.transform, job.spec, threads);
  const bool pinned = options.read_version.index() != 0;
  Coordinator coordinator(std::move(job), {.work = Work::kTransform,
                                           .run = {.executor = options.executor,
                                                   .transform = std::move(callable),
                                                   .threads = threads,
                                                   .progress = options.progress,
                                                   .stop = stop},
                                           .note = NoteOf(request, options),
                                           .conflict_retries = options.conflict_retries,
                                           .checkpoints = true,
                                           .adopts_appended_rows = !pinned});
  TransformOperation operation(coordinator.job(), bound,
                               {.elsewhere = options.executor && !options.dry_run,
                                .threads = threads,
                                .task_size = TaskSize(options, coordinator.job(), bound),
                                .pinned = pinned,
                                .commit_cast = request.commit_cast});
  return coordinator.Run(operation);
}

Result<Output> RunTransformTask(std::string_view task, const BoundSpec& bound,
                                TaskContext& context) {
  ARROW_ASSIGN_OR_RAISE(auto group, ParseTaskGroup(task));
  for (FragmentTask& each : group) {
    if (each.calls_transform() && !context.calls.callable().make) {
      return Status::Invalid("this task needs the transform");
    }
    ARROW_RETURN_NOT_OK(SkipRecorded(each, bound, context));
  }
  std::erase_if(group, [](const auto& each) { return each.size() == 0 && !each.answered.empty(); });
  size_t next = 0;
  const auto take = [&] { return next < group.size() ? &group[next++] : nullptr; };
  TaskRunner runner(bound, {.shares_types = true, .duplicates = Duplicates::For(context.spec)});
  ARROW_RETURN_NOT_OK(runner.Run(take, context));
  return Output();
}

}  // namespace pennon::job
