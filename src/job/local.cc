#include "job/local.h"

#include "job/committer.h"
#include "job/stopwatch.h"
#include "job/task_runner.h"
#include "table/lease.h"

namespace pennon::job {
namespace {

Result<JobResult> DryRun(const table::Snapshot& snapshot, const BoundSpec& bound,
                         const JobOptions& options) {
  JobResult result{.version = snapshot.version()};
  Progress progress{.fragments_total = std::ssize(snapshot.manifest().fragments)};
  for (const auto& entry : snapshot.manifest().fragments)
    progress.rows_total += entry.physical_rows();
  for (const auto& entry : snapshot.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const int64_t rows,
                          table::CountRows({.storage = snapshot.storage(),
                                            .fragments = {entry},
                                            .filter = bound.filter,
                                            .batch_bytes = options.memory_limit / 8}));
    progress.rows_updated = result.rows_updated += rows;
    progress.rows_scanned += entry.physical_rows();
    ++progress.fragments_done;
    result.fragments_written += rows > 0 ? 1 : 0;
    if (options.progress) ARROW_RETURN_NOT_OK(options.progress(progress));
  }
  return result;
}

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

class LocalJob {
 public:
  LocalJob(const table::Snapshot& planned, Spec& spec, const BoundSpec& bound,
           const Request& request, const JobOptions& options)
      : spec_(spec),
        options_(options),
        workers_(WorkerFunctions(request.transform, bound),
                 options.concurrency.value_or(bound.computation ? Cores() : 1)),
        tasks_at_once_(TasksAtOnce(planned, workers_.count(), options.memory_limit)),
        runner_(
            spec, bound, planned.storage(), workers_, tasks_at_once_,
            [planned](const arrow::Schema& schema) { return NewFields(planned, schema, false); }),
        committer_(planned, spec, bound, files_, request.replace) {}

  Result<Outcome> Run() {
    ARROW_ASSIGN_OR_RAISE(const auto lease, table::Lease::Take(committer_.snapshot()));
    ARROW_RETURN_NOT_OK(workers_.Run([this] { return RunRounds(); }, [this] { return Report(); }));
    ARROW_UNUSED(Report());  // It is too late to stop.
    Outcome outcome{committer_.result(), committer_.snapshot()};
    outcome.result.seconds = {.read = runner_.counters().read_seconds,
                              .transform = workers_.seconds(),
                              .write = runner_.counters().write_seconds,
                              .commit = commit_seconds_};
    return outcome;
  }

 private:
  Status RunRounds() {
    for (int round = 0; round <= options_.conflict_retries; ++round) {
      ARROW_RETURN_NOT_OK(RunTasks(committer_.tasks()));
      spec_.targets = runner_.targets();
      Stopwatch watch;
      ARROW_ASSIGN_OR_RAISE(const bool done, committer_.TryCommit(workers_.stop()));
      commit_seconds_ += watch.Lap();
      if (done) return Status::OK();
    }
    return CommitConflict("other writers changed ", committer_.tasks().size(),
                          " of the job's fragments, and conflict_retries allows no more than ",
                          options_.conflict_retries, " rounds of redoing them");
  }

  Status RunTasks(const std::vector<FragmentTask>& tasks) {
    fragments_total_ += std::ssize(tasks);
    for (const FragmentTask& task : tasks) rows_total_ += task.fragment.physical_rows();
    std::mutex receipts;
    return ParallelFor(Threads::kWaiting, std::ssize(tasks), tasks_at_once_, [&](int64_t i) {
      Result<Receipt> receipt = CatchOutOfMemory([&] { return runner_.Run(tasks[i], files_); });
      if (io::IsNotFound(receipt.status()) && IsObsolete(tasks[i])) return Status::OK();
      if (!receipt.ok()) {
        workers_.Fail(receipt.status());
        return receipt.status();
      }
      const std::lock_guard lock(receipts);
      committer_.Accept(*std::move(receipt));
      ++fragments_done_;
      return Status::OK();
    });
  }

  /// Whether the task's files may have gone by right, after a compaction and a cleanup. The commit
  /// then finds the rows where they are now.
  bool IsObsolete(const FragmentTask& task) const {
    const Result<table::Snapshot> head = committer_.snapshot().Latest();
    if (!head.ok()) return false;
    const table::FragmentEntry* now = head->manifest().FindFragment(task.fragment.id());
    return now == nullptr || now->bytes() != task.fragment.bytes();
  }

  Status Report() const {
    if (!options_.progress) return Status::OK();
    return options_.progress({.rows_scanned = runner_.counters().rows_scanned,
                              .rows_total = rows_total_,
                              .rows_updated = runner_.counters().rows_updated,
                              .fragments_done = fragments_done_,
                              .fragments_total = fragments_total_});
  }

  Spec& spec_;
  const JobOptions& options_;
  io::UncommittedFiles files_;
  Workers workers_;
  const int tasks_at_once_;
  TaskRunner runner_;
  Committer committer_;
  std::atomic<int64_t> rows_total_ = 0;
  std::atomic<int64_t> fragments_done_ = 0;
  std::atomic<int64_t> fragments_total_ = 0;
  double commit_seconds_ = 0;
};

}  // namespace

Result<table::Snapshot> OpenForJob(const std::string& uri, const JobOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto storage,
                        table::Storage::Open(uri, options.access, options.memory_limit / 8));
  return table::Snapshot::Open(storage, options.read_version);
}

Result<Outcome> RunTransform(const table::Snapshot& snapshot, const Request& request,
                             const JobOptions& options) {
  Stopwatch watch;
  const io::Traffic& traffic = snapshot.storage().traffic();
  const int64_t read_before = traffic.bytes_read;
  const int64_t written_before = traffic.bytes_written;
  ARROW_ASSIGN_OR_RAISE(Spec spec, Plan(snapshot, request, options));
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(spec));
  const double plan_seconds = watch.Lap();

  Outcome outcome{.snapshot = snapshot};
  if (options.dry_run) {
    ARROW_ASSIGN_OR_RAISE(outcome.result, DryRun(snapshot, bound, options));
  } else {
    ARROW_ASSIGN_OR_RAISE(outcome, LocalJob(snapshot, spec, bound, request, options).Run());
  }
  JobResult& result = outcome.result;
  result.bytes_read = traffic.bytes_read - read_before;
  result.bytes_written = traffic.bytes_written - written_before;
  result.seconds.plan = plan_seconds;
  result.seconds.total = plan_seconds + watch.Lap();
  return outcome;
}

}  // namespace pennon::job
