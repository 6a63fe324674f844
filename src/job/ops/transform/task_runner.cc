#include "job/ops/transform/task_runner.h"

#include "base/task.h"
#include "job/ops/transform/fragment_run.h"
#include "job/stale_files.h"
#include "job/state/checkpoint.h"
#include "table/computed/stamp.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

/// The results' columns in the order of the definition, and then its stamp.
Result<std::shared_ptr<arrow::Schema>> AsDefined(const arrow::Schema& results,
                                                 const table::Definition& definition) {
  arrow::FieldVector fields;
  for (const std::string& name : definition.columns) fields.push_back(results.GetFieldByName(name));
  if (std::ranges::count(fields, nullptr) > 0 || results.num_fields() != std::ssize(fields)) {
    return Status::Invalid("the transform gives the columns ", Spell(results.field_names()),
                           ", and is defined to compute ", Spell(definition.columns));
  }
  fields.push_back(table::StampField("").ToArrow()->WithName(definition.stamp));
  return arrow::schema(std::move(fields));
}

}  // namespace

/// One call of `Run`: it starts batches while the scheduler wants them, and hands out the answers.
class TaskRunner::Thread {
 public:
  Thread(TaskRunner& runner, const NextTask& next, TaskContext& context)
      : runner_(runner), next_(next), context_(context), calls_(context.calls) {
    ++runner_.running_;
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() { --runner_.running_; }

  Status Run() {
    // The first values give new columns their types. Until then one thread runs, a batch at a time.
    std::unique_lock alone(runner_.first_batch_, std::defer_lock);
    if (AwaitsFirstBatch()) alone.lock();
    while (!idle_ || (calls_.failure().ok() && !(out_of_tasks_ && open_.empty()))) {
      if (alone && !AwaitsFirstBatch()) alone.unlock();
      if (wanted_ && CanStart() && (idle_ || !alone)) Start();
      Collect(!alone && CanStart());
    }
    while (!open_.empty()) Close(open_.begin());
    DeliverFinished(0);
    calls_.JudgeTransform();
    return calls_.failure();
  }

 private:
  struct Open {
    std::unique_ptr<FragmentRun> run;
    /// Its part of `held_bytes_`.
    int64_t bytes = 0;
  };
  /// By the order in which they were opened, which is also their tag.
  using OpenRuns = std::map<int64_t, Open>;

  struct Finishing {
    std::unique_ptr<FragmentRun> run;
    Task task;  // Declared last, so that it ends before its run does.
  };
  /// A small fragment takes about one request to read, and two to store and record.
  static constexpr size_t kMostFinishing = 2;

  bool AwaitsFirstBatch() {
    return !calls_.callable().per_row && !runner_.columns(context_.spec) && !context_.spec.dry_run;
  }

  bool MemoryIsFull() const { return runner_.held_bytes_ + memory_.batch > memory_.in_flight; }

  OpenRuns::iterator FirstWithRows() {
    if (open_.empty()) return open_.end();
    // Only SQL comes back to an earlier fragment, for the rows that it has put off.
    const auto first = calls_.callable().puts_off ? open_.begin() : std::prev(open_.end());
    return std::find_if(first, open_.end(), [](auto& each) { return each.second.run->has_rows(); });
  }

  bool CanStart() {
    return (idle_ || !MemoryIsFull()) && calls_.failure().ok() &&
           (!out_of_tasks_ || FirstWithRows() != open_.end());
  }

  const FragmentTask* TakeTask() {
    const std::lock_guard lock(runner_.taking_);
    const FragmentTask* task = next_();
    runner_.all_taken_ = task == nullptr;
    if (task != nullptr) calls_.failed_rows().OpenTask(task->fragment.id(), task->rows.end);
    return task;
  }

  void Start() {
    auto at = FirstWithRows();
    if (at == open_.end()) {
      const FragmentTask* task = TakeTask();
      out_of_tasks_ = task == nullptr;
      if (out_of_tasks_) return;
      const int64_t tag = ++opened_;
      at = open_.emplace(tag, std::make_unique<FragmentRun>(runner_, *task, context_, inbox_, tag))
               .first;
      Guard(*at->second.run, [](FragmentRun& run) { return run.Begin(); });
    }
    if (at->second.run->has_rows())
      Guard(*at->second.run, [](FragmentRun& run) { return run.StartBatch(); });
    idle_ = false;
    touched_.insert(at->first);
  }

  void Collect(bool or_demand) {
    constexpr double kBetweenRounds = 0.1;
    // A fragment that needs no call must not wait for the calls of others.
    Scheduler::Mail mail = calls_.Collect(*inbox_, touched_.empty(), or_demand);
    idle_ = mail.all;
    wanted_ = mail.wants_more;
    for (Scheduler::Answer& answer : mail.answers) {
      const auto at = open_.find(answer.tag);
      if (at == open_.end()) continue;
      Guard(*at->second.run,
            [&](FragmentRun& run) { return run.Take(std::move(answer.computed)); });
      touched_.insert(answer.tag);
    }
    // Checkpoints fall due while nothing arrives, too; and rows may share another run's answers.
    if (round_.Elapsed() >= kBetweenRounds || (idle_ && context_.spec.deduplicate)) {
      round_.Lap();
      for (const auto& [tag, open] : open_) touched_.insert(tag);
    }
    for (const int64_t tag : std::exchange(touched_, {})) {
      const auto at = open_.find(tag);
      const bool urgent = MemoryIsFull() || !calls_.failure().ok();
      Guard(*at->second.run, [&](FragmentRun& run) { return run.Write(urgent); });
      const int64_t bytes = at->second.run->held_bytes();
      runner_.held_bytes_ += bytes - std::exchange(at->second.bytes, bytes);
      if (at->second.run->done()) Close(at);
    }
    DeliverFinished(kMostFinishing);
    calls_.JudgeTransform();
  }

  /// A failure ends the job, unless other writers have replaced the files that the task reads.
  template <typename Action>
  void Guard(FragmentRun& run, const Action& action) {
    const Status status = CatchOutOfMemory([&] { return action(run); });
    if (status.ok()) return;
    const bool stale = IsAboutStaleFiles(status, context_.folder.table(), {&run.fragment(), 1});
    if (!stale) calls_.Fail(status);
    run.GiveUp(stale);
  }

  /// On an object store, a small run's last requests go on while this thread opens the next.
  void Close(OpenRuns::iterator at) {
    FragmentRun& run = *at->second.run;
    const bool done = run.done();
    if (done) Guard(run, [](FragmentRun& each) { return each.WriteRest(); });
    calls_.failed_rows().CloseTask(run.fragment().id(), run.rows().end);
    const bool aside = done && context_.folder.table().remote() && run.finishes_small();
    const auto finish = [this, &run, done] {
      if (done) Guard(run, [](FragmentRun& each) { return each.Finish(); });
      return Status::OK();
    };
    finishing_.push_back(
        {std::move(at->second.run), Task(aside ? Threads::kWaiting : Threads::kNone, finish)});
    runner_.held_bytes_ -= at->second.bytes;
    open_.erase(at);
    DeliverFinished(aside ? kMostFinishing : 0);
  }

  /// Delivers the runs that have finished, and waits for more until at most `most_left` are left.
  void DeliverFinished(size_t most_left) {
    for (; !finishing_.empty(); finishing_.pop_front()) {
      auto& [run, task] = finishing_.front();
      if (finishing_.size() <= most_left && !task.done()) return;
      Status status = task.Wait();
      status &= context_.deliver(run->Close());
      if (!status.ok()) calls_.Fail(status);
    }
  }

  TaskRunner& runner_;
  const NextTask& next_;
  TaskContext& context_;
  Scheduler& calls_;
  const MemoryBudget::TransformShares memory_ = runner_.memory(context_);
  const std::shared_ptr<Scheduler::Inbox> inbox_ = std::make_shared<Scheduler::Inbox>();
  OpenRuns open_;
  int64_t opened_ = 0;
  std::deque<Finishing> finishing_;
  /// The open runs that may have something to write.
  std::set<int64_t> touched_;
  Stopwatch round_;
  bool out_of_tasks_ = false;
  /// Whether no answer can come, and whether the scheduler wants more rows.
  bool idle_ = true;
  bool wanted_ = true;
};

Status TaskRunner::Run(const NextTask& next, TaskContext& context) {
  return Thread(*this, next, context).Run();
}

MemoryBudget::TransformShares TaskRunner::memory(const TaskContext& context) const {
  const int batches = Scheduler::BatchesInFlight(context.calls.callable(), context.calls.limits());
  return context.spec.memory().ForTransform(threads(), batches);
}

int TaskRunner::read_ahead_shares() const {
  return all_taken_ ? std::max(1, threads() / std::max<int>(running_, 1)) : 1;
}

const ResultColumns* TaskRunner::columns(const Spec& spec) {
  const std::lock_guard lock(mutex_);
  if (!columns_ && !spec.targets.empty())
    columns_.emplace(spec.targets, spec.infers_targets, bound_.is_stamped());
  return columns_ ? &*columns_ : nullptr;
}

Status TaskRunner::InferColumns(std::span<const Computed> results, const TaskContext& context) {
  const std::lock_guard lock(mutex_);
  auto schema = columns_ ? nullptr : CommonSchema(results);
  if (!schema) return Status::OK();
  if (bound_.computed)
    ARROW_RETURN_NOT_OK(AsDefined(*schema, bound_.computed->definition).Value(&schema));
  ARROW_ASSIGN_OR_RAISE(
      auto fields, table::NewFields(settings_.taken, context.spec.file_version, *schema, false));
  if (settings_.shares_types) {
    ARROW_ASSIGN_OR_RAISE(fields, AgreeOnTargets(context.folder, std::move(fields)));
  }
  columns_.emplace(std::move(fields), true, bound_.is_stamped());
  return Status::OK();
}

}  // namespace pennon::job
