#include "job/driver.h"

#include <algorithm>
#include <thread>

#include "job/checkpoint.h"
#include "job/remote_tasks.h"
#include "job/stopwatch.h"
#include "job/task_runner.h"

namespace pennon::job {
namespace {

using Step = FragmentTask::Step;
using Tasks = std::vector<FragmentTask>;

/// Two tasks keep a single worker fed across the ends of fragments. More serve more workers, or
/// hide a remote store's latency, as far as memory allows.
int TasksAtOnce(const table::Snapshot& snapshot, int workers, int64_t memory_limit) {
  constexpr int64_t kMemoryForATask = 32 << 20;
  constexpr int kRemoteTasks = 4;
  const int wanted = std::max({2, std::min(workers, Cores()), std::min(Cores() / 2, 8),
                               snapshot.storage().remote() ? kRemoteTasks : 0});
  return static_cast<int>(
      std::max<int64_t>(1, std::min<int64_t>({wanted, memory_limit / kMemoryForATask,
                                              std::ssize(snapshot.manifest().fragments)})));
}

class Driver {
 public:
  Driver(Spec& spec, const BoundSpec& bound, const JobOptions& options,
         const std::optional<table::JobFolder>& folder, Committer& committer)
      : spec_(spec), bound_(bound), options_(options), folder_(folder), committer_(committer) {}

  Result<JobResult> RunHere(const Transform& transform) {
    const table::Snapshot& snapshot = committer_.snapshot();
    Workers workers(WorkerFunctions(transform, bound_),
                    options_.concurrency.value_or(bound_.computation ? Cores() : 1),
                    spec_.max_errors);
    const int at_once = TasksAtOnce(snapshot, workers.count(), spec_.memory_limit);
    TaskRunner runner(spec_, bound_, workers,
                      {.storage = snapshot.storage(),
                       .folder = folder_,
                       .owner = &committer_.files(),
                       .tasks_at_once = at_once,
                       .taken = spec_.targets.empty() ? snapshot.schema() : file::Schema(),
                       .accept = std::bind_front(&Driver::Accept, this)});
    runner_ = &runner;
    const auto run = [&](const Tasks& tasks) {
      return ParallelFor(Threads::kWaiting, std::ssize(tasks), at_once,
                         [&](int64_t i) { return runner.Run(tasks[i]); });
    };
    JobResult result;
    ARROW_RETURN_NOT_OK(workers.Run([&] { return RunRounds(run, workers.stop()).Value(&result); },
                                    [this] { return Report(); }));
    ARROW_UNUSED(Report());  // It is too late to stop.
    return result;
  }

  Result<JobResult> RunElsewhere() {
    // Only this thread may report.
    const StopCheck stop([this, own = std::this_thread::get_id()] {
      return std::this_thread::get_id() == own ? Report(true) : Status::OK();
    });
    ARROW_ASSIGN_OR_RAISE(JobResult result, RunRounds(std::bind_front(&Driver::Send, this), stop));
    ARROW_UNUSED(Report());
    return result;
  }

 private:
  Result<JobResult> RunRounds(const std::function<Status(Tasks)>& run, const StopCheck& stop) {
    for (int round = 0; round <= options_.conflict_retries; ++round) {
      ARROW_ASSIGN_OR_RAISE(Tasks tasks, committer_.Tasks());
      Expect(tasks, round == 0);
      ARROW_RETURN_NOT_OK(run(Only(Step::kCompute, std::move(tasks))));
      ARROW_ASSIGN_OR_RAISE(tasks, committer_.Tasks());
      ARROW_RETURN_NOT_OK(run(Only(Step::kJoin, std::move(tasks))));
      JobResult costs = meter_.AddTo({.seconds = {.total = clock_.Elapsed()}});
      AddCosts(runner_ ? runner_->costs() : sent_back_, costs);
      ARROW_ASSIGN_OR_RAISE(auto result, committer_.TryCommit(costs, stop));
      if (result) return *std::move(result);
    }
    return CommitConflict(
        "other writers changed some of the job's fragments, and conflict_retries "
        "allows no more than ",
        options_.conflict_retries, " rounds of redoing them");
  }

  static Tasks Only(Step step, Tasks tasks) {
    std::erase_if(tasks, [&](const FragmentTask& task) { return task.step != step; });
    return tasks;
  }

  /// In the first round, what a checkpoint holds shows as done.
  void Expect(const Tasks& tasks, bool first_round) {
    const std::lock_guard lock(mutex_);
    std::set<int64_t> fragments;
    for (const FragmentTask& task : tasks) {
      fragments.insert(task.fragment.id());
      if (task.step == Step::kCompute) progress_.rows_total += task.rows.size();
    }
    progress_.fragments_total += std::ssize(fragments);
    if (!first_round) return;
    const auto& all = committer_.snapshot().manifest().fragments;
    for (const table::FragmentEntry& entry : all) progress_.rows_scanned += entry.physical_rows();
    progress_.rows_scanned -= std::exchange(progress_.rows_total, progress_.rows_scanned);
    progress_.fragments_done = std::ssize(all) - progress_.fragments_total;
    progress_.fragments_total = std::ssize(all);
  }

  Status Accept(Receipt receipt) {
    const std::lock_guard lock(mutex_);
    const auto* entry = committer_.snapshot().manifest().FindFragment(receipt.fragment_id);
    if (entry != nullptr && receipt.Completes(*entry)) ++progress_.fragments_done;
    for (const Failure& failure : receipt.failures) {
      failed_.insert(table::RowAddress(receipt.fragment_id, failure.row));
    }
    const bool too_many =
        std::ssize(failed_) > spec_.max_errors.value_or(0) && !receipt.failures.empty();
    const Status status =
        too_many ? Status::Invalid(failed_.size(),
                                   " rows have failed, more than max_errors allows; row ",
                                   receipt.failures.back().row, " of fragment ",
                                   receipt.fragment_id, " with ", receipt.failures.back().message)
                 : Status::OK();
    committer_.Accept(std::move(receipt));
    return status;
  }

  /// Spares the workers that call a function the rows without a match, and lets the first batch
  /// give new columns their types.
  Status Send(Tasks tasks) {
    if (tasks.empty() || tasks[0].step == Step::kJoin) return Execute(tasks);
    const auto run_as = [&](Step step, size_t count) {
      tasks.resize(count);
      for (FragmentTask& task : tasks) task.step = step;
      ARROW_RETURN_NOT_OK(Execute(tasks));
      ARROW_ASSIGN_OR_RAISE(Tasks left, committer_.Tasks());
      tasks = Only(Step::kCompute, std::move(left));
      return Status::OK();
    };
    if (bound_.filter && !bound_.computation)
      ARROW_RETURN_NOT_OK(run_as(Step::kProbe, tasks.size()));
    while (spec_.targets.empty() && !tasks.empty()) {
      const auto first = std::pair(tasks[0].fragment.id(), tasks[0].rows);
      ARROW_RETURN_NOT_OK(run_as(Step::kFirstBatch, 1));
      ARROW_ASSIGN_OR_RAISE(spec_.targets, ReadTargets(*folder_));
      ARROW_RETURN_NOT_OK(CheckNamesAreFree(committer_.snapshot().schema(), spec_.targets));
      // Its fragment is gone, and the next round finds the rows.
      if (!tasks.empty() && first == std::pair(tasks[0].fragment.id(), tasks[0].rows)) {
        return Status::OK();
      }
    }
    return Execute(tasks);
  }

  Status Execute(const Tasks& tasks) {
    if (tasks.empty()) return Status::OK();
    TaskSet set = Pack(spec_, *folder_, tasks);
    set.tick = [this] { return Report(); };
    set.accept = [this](std::string_view message) {
      ARROW_ASSIGN_OR_RAISE(const TaskResult result, TaskResult::Parse(message));
      AddCosts(result.costs, sent_back_);
      progress_.rows_scanned += result.rows_scanned;
      progress_.rows_updated += result.costs.rows_updated;
      for (const std::string& item : result.items) {
        ARROW_ASSIGN_OR_RAISE(Receipt receipt, Receipt::Parse(item));
        ARROW_RETURN_NOT_OK(Accept(std::move(receipt)));
      }
      return Status::OK();
    };
    return options_.executor(set);
  }

  Status Report(bool only_if_due = false) {
    constexpr double kBetweenReports = 0.1;
    if (!options_.progress || (only_if_due && reported_.Elapsed() < kBetweenReports)) {
      return Status::OK();
    }
    reported_.Lap();
    std::unique_lock lock(mutex_);
    Progress now = progress_;
    lock.unlock();
    if (runner_ != nullptr) {
      now.rows_scanned += runner_->rows_scanned();
      now.rows_updated = runner_->costs().rows_updated;
    }
    return options_.progress(now);
  }

  Spec& spec_;
  const BoundSpec& bound_;
  const JobOptions& options_;
  const std::optional<table::JobFolder>& folder_;
  Committer& committer_;
  const Meter meter_{committer_.snapshot().storage()};
  const Stopwatch clock_;
  Stopwatch reported_;
  /// Where the costs are counted: one or the other.
  const TaskRunner* runner_ = nullptr;
  JobResult sent_back_;

  std::mutex mutex_;
  Progress progress_;
  std::set<uint64_t> failed_;
};

}  // namespace

Result<JobResult> Drive(Spec& spec, const BoundSpec& bound, const Transform& transform,
                        const JobOptions& options, const std::optional<table::JobFolder>& folder,
                        Committer& committer) {
  Driver driver(spec, bound, options, folder, committer);
  return options.executor ? driver.RunElsewhere() : driver.RunHere(transform);
}

}  // namespace pennon::job
