#include "job/step_runner.h"

#include <algorithm>

#include "base/task.h"

namespace pennon::job {

StepRunner::StepRunner(const Job& job, Work work, std::string run, RunOptions options)
    : job_(job),
      work_(work),
      run_(std::move(run)),
      options_(std::move(options)),
      meter_(job.folder.table()),
      calls_(options_.transform,
             {job.spec.limits, job.spec.max_errors, job.folder.named(), options_.threads}) {}

void StepRunner::Begin(Operation& operation, const Step& step, const table::Snapshot& head) {
  operation_ = &operation;
  step_ = step;
  ++step_number_;
  head_ = head;
  done_.assign(step.tasks, false);
  found_stale_ = false;
  running_.clear();
  calls_.failed_rows().SetCount(step.rows_failed);
  if (step.transform_works) calls_.failed_rows().NoteTransformWorks();
  meter_.Add(step.progress);
}

Status StepRunner::Run() {
  if (step_.on_calling_thread) {
    return ParallelFor(Threads::kNone, step_.tasks, 1, std::bind_front(&StepRunner::RunHere, this));
  }
  if (options_.executor && !job_.spec.dry_run) return RunElsewhere();
  const auto run_all = [this] {
    return ParallelFor(Threads::kWaiting, step_.tasks, step_.width,
                       std::bind_front(&StepRunner::RunHere, this));
  };
  Status status = calls_.Serve(run_all, [this] { return options_.stop.Poll() & Report(); });
  meter_.TakeCostsOf(calls_);
  return status;
}

Status StepRunner::RunElsewhere() {
  TaskSet set = Export();
  set.note = [this](std::string_view message) {
    ARROW_ASSIGN_OR_RAISE(const TaskResult note, TaskResult::Parse(message));
    // A note may arrive after its task, or its whole step, has ended.
    const bool own = note.run == run_ && note.step == step_number_ && note.number < step_.tasks;
    if (own && !done_[note.number]) running_[note.number] = note.progress;
    return Status::OK();
  };
  int64_t first_unfinished = 0;
  set.brief = [this, &first_unfinished](int64_t most_running) {
    while (first_unfinished < step_.tasks && done_[first_unfinished]) ++first_unfinished;
    const bool works = step_.transform_works || ProgressNow().rows_updated > 0;
    return TaskBrief{std::max<int64_t>(most_running, 1), works, first_unfinished}.Serialize();
  };
  set.tick = [this] { return calls_.failure() & options_.stop.Poll() & Report(); };
  set.accept = [this](std::string_view message) {
    ARROW_ASSIGN_OR_RAISE(TaskResult result, ParseOwn(message));
    return Accept(std::move(result));
  };
  ARROW_RETURN_NOT_OK(options_.executor(set));
  return Import({});
}

Status StepRunner::RunHere(int64_t task) {
  TaskContext context{job_.spec, job_.folder, run_, calls_, meter_, stop(), [&](Output output) {
                        return Accept(task, std::move(output));
                      }};
  if (!job_.folder.named()) context.sync_group = &unsynced_;
  Result<Output> output = CatchOutOfMemory([&] { return operation_->Run(task, context); });
  if (output.ok()) context.files.Release();
  const Status status = output.ok() ? Accept(task, *std::move(output)) : output.status();
  if (!status.ok()) Fail(status);
  return status;
}

TaskSet StepRunner::Export() const {
  TaskHeader header = TaskHeader::For(work_, job_.spec, job_.folder, run_, step_number_);
  header.tasks = step_.tasks;
  TaskSet set{.job = header.Serialize(),
              .transforms = step_.calls_transform,
              .more_calls_follow = step_.more_calls_follow};
  const CallLimits& limits = job_.spec.limits;
  const Callee& callee = options_.transform;
  const bool shares_calls = callee.asynchronous || (callee.per_row && limits.concurrency > 1);
  set.share_limits = step_.calls_transform && (shares_calls || limits.rate_limit);
  set.keeps_answers = step_.calls_transform && job_.folder.named();
  if (step_.calls_transform && shares_calls) set.most_at_once = limits.concurrency;
  for (int64_t task = 0; task < step_.tasks; ++task) {
    set.tasks.push_back(TaskMessage{task, operation_->Export(task)}.Serialize());
  }
  return set;
}

Status StepRunner::Import(std::span<const std::string> results) {
  std::vector<TaskResult> parsed;
  std::vector<bool> done = done_;
  for (const std::string& message : results) {
    ARROW_ASSIGN_OR_RAISE(parsed.emplace_back(), ParseOwn(message));
    done[parsed.back().number] = true;
  }
  if (const auto missing = std::ranges::find(done, false); missing != done.end()) {
    return Status::Invalid("there is no result for task ", missing - done.begin(), " of ",
                           done.size(), ", counting from 0");
  }
  for (TaskResult& result : parsed) ARROW_RETURN_NOT_OK(Accept(std::move(result)));
  return Status::OK();
}

Result<TaskResult> StepRunner::ParseOwn(std::string_view message) const {
  ARROW_ASSIGN_OR_RAISE(TaskResult result, TaskResult::Parse(message));
  if (result.run != run_ || result.step != step_number_ || result.number >= step_.tasks) {
    return Status::Invalid("a result is another plan's");
  }
  return result;
}

Status StepRunner::Accept(TaskResult result) {
  meter_.AddCosts(result.costs);
  if (done_[result.number]) return Status::OK();
  running_.erase(result.number);
  meter_.Add(result.progress);
  return Accept(result.number, std::move(result.output));
}

Status StepRunner::Accept(int64_t task, Output output) {
  const std::lock_guard lock(mutex_);
  done_[task] = true;
  found_stale_ = found_stale_ || output.found_stale;
  for (const Receipt& receipt : output.receipts) {
    const table::FragmentEntry* entry = head_.manifest().FindFragment(receipt.fragment_id);
    const bool done = entry != nullptr && receipt.Completes(*entry) && !receipt.stamps_only;
    if (done) meter_.Add({.fragments_done = 1});
  }
  Status status = operation_->Accept(task, output);
  arrived_.push_back(std::move(output));
  return status;
}

Status StepRunner::HandOver(OutputSet& outputs) {
  std::unique_lock lock(mutex_);
  for (Output& output : std::exchange(arrived_, {})) outputs.Add(std::move(output));
  lock.unlock();
  return unsynced_.Sync();
}

Status StepRunner::Tick() {
  constexpr double kBetweenReports = 0.1;
  ARROW_RETURN_NOT_OK(options_.stop.Poll());
  const bool due =
      std::this_thread::get_id() == own_thread_ && reported_.Elapsed() >= kBetweenReports;
  return due ? Report() : Status::OK();
}

Progress StepRunner::ProgressNow() {
  meter_.TakeCostsOf(calls_);
  Progress progress = meter_.progress();
  for (const auto& [task, more] : running_) AddTo(progress, more);
  return progress;
}

Status StepRunner::Report() {
  reported_.Lap();
  return options_.progress ? options_.progress(ProgressNow()) : Status::OK();
}

}  // namespace pennon::job
