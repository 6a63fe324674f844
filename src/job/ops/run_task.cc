#include "job/ops/run_task.h"

#include "base/stopwatch.h"
#include "io/file_ops.h"
#include "job/ops/compact.h"
#include "job/ops/merge/merge_task.h"
#include "job/ops/refresh/operation.h"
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

/// What a worker needs to run one task.
struct Assignment {
  const TaskHeader& header;
  int64_t number;
  const Access& access;
  const StopCheck& stop;
  /// With a transform, this thread serves its calls while another runs the task.
  Callable transform;
  CheckIn check_in;
};

/// Tells the executor how far the task has come, and takes in what it says of the others.
Status Exchange(const Assignment& task, Scheduler& calls, ProgressMeter& meter) {
  meter.TakeCostsOf(calls);
  TaskBrief brief{std::max<int64_t>(task.header.tasks, 1)};
  if (task.check_in) {
    const TaskResult note{task.header.run, task.header.step, task.number, {}, meter.progress()};
    ARROW_ASSIGN_OR_RAISE(const std::string message, task.check_in(note.Serialize()));
    ARROW_ASSIGN_OR_RAISE(brief, TaskBrief::Parse(message));
  }
  if (brief.transform_works) calls.failed_rows().NoteTransformWorks();
  calls.failed_rows().DeferVerdict(task.number > brief.first_unfinished);
  calls.ShareLimits(static_cast<int>(std::min<int64_t>(brief.sharers, INT32_MAX)));
  return Status::OK();
}

Result<std::string> RunAsWorker(const Assignment& task, const TaskBody& body) {
  const TaskHeader& header = task.header;
  ARROW_ASSIGN_OR_RAISE(const table::JobFolder folder, header.OpenFolder(task.access));
  Scheduler calls(task.transform, {header.spec.limits, header.spec.max_errors, folder.named()});
  ProgressMeter meter(folder.table());
  TaskResult result{header.run, header.step, task.number};
  const auto deliver = [&output = result.output](Output more) {
    std::ranges::move(more.receipts, std::back_inserter(output.receipts));
    output.fragments.merge(more.fragments);
    output.details += more.details;
    output.found_stale = output.found_stale || more.found_stale;
    return Status::OK();
  };
  const auto tick = [&] {
    ARROW_RETURN_NOT_OK(task.stop.Poll());
    return Exchange(task, calls, meter);
  };
  // A task without a transform runs on this thread, and ticks as it looks whether to stop.
  Stopwatch ticked;
  const StopCheck polled([&, own = std::this_thread::get_id()] {
    constexpr double kBetweenTicks = 0.1;
    if (std::this_thread::get_id() != own || ticked.Elapsed() < kBetweenTicks) {
      return task.stop.Poll();
    }
    ticked.Lap();
    return tick();
  });
  const bool serves = task.transform.make != nullptr;
  TaskContext context{header.spec, folder, header.run, calls, meter, serves ? calls.stop() : polled,
                      deliver};
  const auto run = [&] {
    ARROW_ASSIGN_OR_RAISE(Output output, body(context));
    return deliver(std::move(output));
  };
  if (serves) ARROW_RETURN_NOT_OK(tick());
  const Status status = serves ? calls.Serve(run, tick) : run();
  if (io::IsNotFound(status) || (status.ok() && !folder.named())) {
    const Status open = folder.Recheck().status();
    if (!open.ok() && KindOf(open) == ErrorKind::kCommitConflict && !folder.named()) {
      ARROW_UNUSED(DiscardLate(folder, std::move(result.output)));  // Or else a cleanup does it.
    }
    ARROW_RETURN_NOT_OK(open);
  }
  ARROW_RETURN_NOT_OK(status);
  context.files.Release();
  meter.TakeCostsOf(calls);
  result.progress = meter.progress();
  result.costs = meter.WithCosts({});
  return result.Serialize();
}

}  // namespace

Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const Transform& transform, const StopCheck& stop,
                            const CheckIn& check_in) {
  ARROW_ASSIGN_OR_RAISE(TaskHeader header, TaskHeader::Parse(job));
  if (header.work == Work::kWrite) return Status::Invalid("a write has parts, and no tasks");
  ARROW_ASSIGN_OR_RAISE(const TaskMessage message, TaskMessage::Parse(task));
  const auto run = [&](Callable callable, const TaskBody& body) {
    return RunAsWorker({header, message.number, access, stop, std::move(callable), check_in}, body);
  };
  if (header.work == Work::kMerge) return run({}, std::bind_front(RunMergeTask, message.body));
  if (header.work == Work::kCompact) {
    return run({}, std::bind_front(RunCompactionTask, message.number, message.body));
  }
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(header.spec));
  // For a function of whole batches, each worker is one call.
  const auto* callee = std::get_if<Callee>(&transform);
  if (!callee || !(callee->asynchronous || callee->per_row)) header.spec.limits.concurrency = 1;
  return run(bound.CallableFor(transform, header.spec, 1),
             std::bind_front(header.work == Work::kRefresh ? RunRefreshTask : RunTransformTask,
                             message.body, std::cref(bound)));
}

Result<std::string> WritePart(std::string_view job, arrow::RecordBatchReader& data,
                              const Access& access, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const TaskHeader header, TaskHeader::Parse(job));
  if (header.work != Work::kWrite) return Status::Invalid("these bytes are not a write");
  return RunAsWorker({header, 0, access, stop}, std::bind_front(WriteRows, std::ref(data)));
}

}  // namespace pennon::job
