#include "job/ops/run_task.h"

#include "io/file_ops.h"
#include "job/ops/compact.h"
#include "job/ops/merge/merge_task.h"
#include "job/ops/transform/transform.h"
#include "job/ops/write.h"

namespace pennon::job {
namespace {

using TaskBody = std::function<Result<Output>(TaskContext&)>;

/// Whoever ended the job has removed its files, and cannot know of those written since.
Status DiscardLate(const table::JobFolder& folder, Output output) {
  OutputSet late;
  late.Add(std::move(output));
  ARROW_RETURN_NOT_OK(table::DeleteDataFiles(folder.table(), late.files()));
  ARROW_RETURN_NOT_OK(io::DeleteTree(folder.home().root() / table::kDataDirectory));
  folder.Prune();
  return Status::OK();
}

/// With a `transform`, this thread makes its calls while another runs the task.
Result<std::string> RunAsWorker(const TaskHeader& header, int64_t number, const Access& access,
                                const PerWorker& transform, const StopCheck& stop,
                                const TaskBody& body) {
  ARROW_ASSIGN_OR_RAISE(const table::JobFolder folder, header.OpenFolder(access));
  CallPool calls(transform, 1, header.spec.max_errors);
  ProgressMeter meter(folder.table());
  TaskContext context{header.spec, folder, header.run,
                      calls,       meter,  transform.make ? calls.stop() : stop};
  TaskResult result{header.run, header.step, number};
  const auto run = [&] { return body(context).Value(&result.output); };
  const Status status = transform.make ? calls.Serve(run, [&] { return stop.Poll(); }) : run();
  if (io::IsNotFound(status) || (status.ok() && !folder.named())) {
    const Status open = folder.Recheck().status();
    if (!open.ok() && KindOf(open) == ErrorKind::kCommitConflict && !folder.named()) {
      ARROW_UNUSED(DiscardLate(folder, std::move(result.output)));  // Or else a cleanup does it.
    }
    ARROW_RETURN_NOT_OK(open);
  }
  ARROW_RETURN_NOT_OK(status);
  context.files.Release();
  meter.AddCosts({.seconds = {.transform = calls.TakeSeconds()}});
  result.progress = meter.progress();
  result.costs = meter.WithCosts({});
  return result.Serialize();
}

}  // namespace

Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const PerWorker& transform, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const TaskHeader header, TaskHeader::Parse(job));
  if (header.work == Work::kWrite) return Status::Invalid("a write has parts, and no tasks");
  ARROW_ASSIGN_OR_RAISE(const TaskMessage message, TaskMessage::Parse(task));
  const auto run = [&](const PerWorker& functions, const TaskBody& body) {
    return RunAsWorker(header, message.number, access, functions, stop, body);
  };
  if (header.work == Work::kMerge) return run({}, std::bind_front(RunMergeTask, message.body));
  if (header.work == Work::kCompact) {
    return run({}, std::bind_front(RunCompactionTask, message.number, message.body));
  }
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(header.spec));
  return run(
      bound.WorkerFunctions(transform),
      std::bind_front(RunTransformTask, message.body, std::cref(bound), transform.make != nullptr));
}

Result<std::string> WritePart(std::string_view job, arrow::RecordBatchReader& data,
                              const Access& access, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const TaskHeader header, TaskHeader::Parse(job));
  if (header.work != Work::kWrite) return Status::Invalid("these bytes are not a write");
  return RunAsWorker(header, 0, access, {}, stop, std::bind_front(WriteRows, std::ref(data)));
}

}  // namespace pennon::job
