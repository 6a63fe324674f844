#include "job/remote_tasks.h"

#include "job/checkpoint.h"
#include "job/ledger.h"
#include "job/task_runner.h"

namespace pennon::job {
namespace {

using Step = FragmentTask::Step;

/// Takes what an earlier try of the task has recorded, and gives the tasks for the other rows.
Result<std::vector<FragmentTask>> Remainder(const FragmentTask& task, const Spec& spec,
                                            const BoundSpec& bound, const table::JobFolder& folder,
                                            TaskResult& result) {
  if (task.step != Step::kCompute || !folder.named()) return std::vector{task};
  ARROW_ASSIGN_OR_RAISE(const auto recorded, ReadReceipts(folder, task.fragment.id()));
  Ledger ledger(bound.watched);
  for (const Receipt& receipt : recorded) {
    if (RowSet(receipt.rows).Within(task.rows).empty()) continue;
    if (!spec.max_errors && !receipt.failures.empty()) continue;
    result.items.push_back(receipt.Serialize());
    ledger.Add(receipt);
  }
  std::vector<FragmentTask> gaps;
  ARROW_RETURN_NOT_OK(ledger.Review(folder.table(), task.fragment, INT64_MAX, gaps));
  std::vector<FragmentTask> left;
  result.rows_scanned += task.rows.size();
  for (const FragmentTask& gap : gaps) {
    const Range rows = RowSet(gap.rows).Within(task.rows).bounds();
    if (gap.step != Step::kCompute || rows.size() == 0) continue;
    left.emplace_back(task).rows = rows;
    result.rows_scanned -= rows.size();
  }
  return left;
}

}  // namespace

TaskSet Pack(const Spec& spec, const table::JobFolder& folder,
             std::span<const FragmentTask> tasks) {
  // A probe may take less time than sending it does.
  constexpr int64_t kProbedRows = 4 << 20;
  constexpr int64_t kLeastCharge = kProbedRows / 64;
  TaskSet set{
      .job = Envelope::For(Envelope::Work::kTransform, folder, spec.Serialize()).Serialize(),
      .transforms = tasks[0].step == Step::kCompute || tasks[0].step == Step::kFirstBatch,
      .more_calls_follow = tasks[0].step == Step::kFirstBatch};
  int64_t room = 0;
  for (const FragmentTask& task : tasks) {
    if (room <= 0) {
      set.tasks.emplace_back();
      room = task.step == Step::kProbe ? kProbedRows : 0;
    }
    set.tasks.back() += proto::Writer().Sub(1, task.Serialize()).Finish();
    room -= std::max(task.rows.size(), kLeastCharge);
  }
  return set;
}

Result<TaskResult> RunTransformTask(const Envelope& job, std::string_view task,
                                    const Access& access, const PerWorker& transform,
                                    const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(Spec spec, Spec::Parse(job.body));
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(spec));
  ARROW_ASSIGN_OR_RAISE(const auto folder, job.Open(access, spec.memory_limit / 8));
  const Meter meter(folder.table());
  const Transform given = bound.computation ? Transform(spec.expressions) : transform;
  Workers workers(WorkerFunctions(given, bound), 1, spec.max_errors);
  TaskResult result;
  TaskRunner runner(
      spec, bound, workers,
      {.storage = folder.table(), .folder = folder, .accept = [&](const Receipt& made) {
         result.items.push_back(made.Serialize());
         return Status::OK();
       }});
  const auto run = [&] {
    proto::Parser parser;
    for (const proto::Message& message : parser.Parse(task).Subs(1)) {
      ARROW_ASSIGN_OR_RAISE(const FragmentTask whole, FragmentTask::Parse(message.bytes()));
      if (whole.step <= Step::kFirstBatch && !bound.computation && !transform.make) {
        return Status::Invalid("this task needs the transform");
      }
      ARROW_ASSIGN_OR_RAISE(const auto left, Remainder(whole, spec, bound, folder, result));
      for (const FragmentTask& each : left) ARROW_RETURN_NOT_OK(runner.Run(each));
    }
    return parser.Check("a task");
  };
  ARROW_RETURN_NOT_OK(workers.Run(run, [&] { return stop.Poll(); }));
  result.rows_scanned += runner.rows_scanned();
  result.costs = meter.AddTo(runner.costs());
  return result;
}

}  // namespace pennon::job
