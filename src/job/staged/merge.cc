#include "job/staged/merge.h"

#include <thread>

#include <arrow/record_batch.h>
#include <arrow/util/io_util.h>
#include <arrow/util/iterator.h>

#include "io/file_ops.h"
#include "job/registry.h"
#include "job/staged/alignment.h"
#include "job/stopwatch.h"

namespace pennon::job {
namespace {

/// Calls the progress callback when it is due, and only on the thread that made it.
class Reporter {
 public:
  explicit Reporter(const MergeOptions& options) : report_(options.progress) {}

  Status Report(const Progress& now) {
    last_ = now;
    since_.Lap();
    return report_ ? report_(now) : Status::OK();
  }

  void CountRows(int64_t rows) { last_.rows_scanned += rows; }

  StopCheck stop() {
    return StopCheck([this, own = std::this_thread::get_id()] {
      constexpr double kBetweenReports = 0.1;
      const bool due = std::this_thread::get_id() == own && since_.Elapsed() >= kBetweenReports;
      return due ? Report(last_) : Status::OK();
    });
  }

 private:
  const std::function<Status(const Progress&)>& report_;
  Progress last_;
  Stopwatch since_;
};

Result<Outcome> AlignAndCommit(const Staged::Ptr& job, std::span<const std::string> parts,
                               const MergeOptions& options) {
  Reporter reporter(options);
  const TaskPlace place{options.executor, options.concurrency,
                        std::bind_front(&Reporter::Report, &reporter)};
  for (int round = 0;; ++round) {
    ARROW_ASSIGN_OR_RAISE(const auto plan, Alignment::Plan(job, parts, place));
    ARROW_ASSIGN_OR_RAISE(const auto results, plan->RunTasks(place));
    Result<Outcome> outcome = plan->Commit(results, reporter.stop(), options.require_full_coverage);
    if (outcome.ok() || KindOf(outcome.status()) != ErrorKind::kCommitConflict) return outcome;
    if (round == options.conflict_retries) {
      return In(outcome, "conflict_retries allows no more than ", round,
                " rounds of aligning again");
    }
  }
}

}  // namespace

Result<Outcome> Merge(const table::Snapshot& current, const arrow::Schema& schema,
                      const WriteParts& write_parts, const MergeOptions& options) {
  const Stopwatch clock;
  if (options.concurrency.value_or(1) < 1) return Status::Invalid("concurrency must be positive");
  if (options.conflict_retries < 0) return Status::Invalid("conflict_retries cannot be negative");
  Staged::Origin origin{.merge = true};
  std::unique_ptr<arrow::internal::TemporaryDir> scratch;
  if (options.dry_run) {
    ARROW_ASSIGN_OR_RAISE(scratch, arrow::internal::TemporaryDir::Make("pennon-"));
    ARROW_ASSIGN_OR_RAISE(origin.scratch,
                          table::Storage::Open(scratch->path().ToString(), {{{"fsync", "false"}}},
                                               options.job.memory_limit / 8));
  }
  ARROW_ASSIGN_OR_RAISE(const auto job, Staged::Create(current, schema, options.job, origin));
  if (job->folder().named()) {
    ARROW_ASSIGN_OR_RAISE(auto earlier, job->FindOutcome());
    if (earlier) return *std::move(earlier);
  }
  const auto run = [&]() -> Result<Outcome> {
    const Meter meter(current.storage());
    ARROW_ASSIGN_OR_RAISE(const auto parts, write_parts(job));
    const JobResult staging = meter.AddTo({.seconds = {.read = clock.Elapsed()}});
    ARROW_ASSIGN_OR_RAISE(Outcome outcome, AlignAndCommit(job, parts, options));
    AddCosts(staging, outcome.result);
    outcome.result.seconds.total = clock.Elapsed();
    return outcome;
  };
  Result<Outcome> outcome = CatchOutOfMemory(run);
  if (outcome.ok() || options.dry_run || KindOf(outcome.status()) == ErrorKind::kCommitUnknown)
    return outcome;
  const table::JobFolder& folder = job->folder();
  if (folder.named()) {
    // A driver that commits the job pulls its files from under the others.
    const auto by_another = job->FindOutcome();
    if (by_another.ok() && *by_another) return **by_another;
    if (by_another.ok() || KindOf(by_another.status()) != ErrorKind::kCommitConflict) {
      const std::string own = job->prefix().substr(0, job->prefix().size() - 1);
      ARROW_UNUSED(io::DeleteTree(folder.home().root() / table::kDataDirectory / own));
      NoteFailure(folder);
      return outcome;
    }
  }
  ARROW_UNUSED(Abort(folder));  // Or else a cleanup does it.
  return outcome;
}

Result<Outcome> Merge(const table::Snapshot& current, arrow::RecordBatchReader& source,
                      const MergeOptions& options) {
  Reporter reporter(options);
  const auto next = [&]() -> Result<BatchPtr> {
    ARROW_ASSIGN_OR_RAISE(BatchPtr batch, source.Next());
    if (batch) reporter.CountRows(batch->num_rows());
    return batch;
  };
  const auto write = [&](const Staged::Ptr& job) -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const auto counted,
                          arrow::RecordBatchReader::MakeFromIterator(
                              arrow::MakeFunctionIterator(next), source.schema()));
    ARROW_ASSIGN_OR_RAISE(std::string part,
                          job->Write(*counted, reporter.stop(), RunSizes::kGrowing));
    return std::vector{std::move(part)};
  };
  return Merge(current, *source.schema(), write, options);
}

}  // namespace pennon::job
