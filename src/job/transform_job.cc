#include "job/transform_job.h"

#include <algorithm>

#include <arrow/type.h>

#include "job/checkpoint.h"
#include "job/driver.h"
#include "job/registry.h"
#include "job/stopwatch.h"
#include "table/lease.h"
#include "table/read/scan.h"

namespace pennon::job {
namespace {

using table::JobFolder;
using table::Snapshot;

Result<JobResult> DryRun(const Snapshot& snapshot, const BoundSpec& bound,
                         const JobOptions& options) {
  JobResult result{.version = snapshot.version(), .dry_run = true};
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

/// Without its spec. It does not depend on the table, which the job itself may have changed.
Result<Charter> CharterOf(const Request& request, const JobOptions& options) {
  std::vector<std::string> expressions;
  if (const auto* columns = std::get_if<SqlColumns>(&request.transform)) {
    for (const auto& [name, text] : *columns) expressions.push_back(name + " = " + text);
  } else if (!options.job_id.empty() && options.transform_version.empty()) {
    return Status::Invalid("with a job_id, a function needs a transform_version");
  }
  Charter charter{request.kind == Kind::kUpdate ? "update_columns" : "add_columns",
                  IdentityOf(options.read_version, options.blobs)};
  charter.identity.insert(
      {{"transform", Spell(expressions)},
       {"transform_version", options.transform_version},
       {"filter", options.filter},
       {"read_columns", options.read_columns ? Spell(*options.read_columns) : ""},
       {"columns", Spell(request.columns)},
       {"output_schema", request.output_schema ? Spell(*request.output_schema) : ""}});
  return charter;
}

class TransformJob {
 public:
  TransformJob(Snapshot snapshot, const Request& request, const JobOptions& options)
      : snapshot_(std::move(snapshot)), request_(request), options_(options) {}

  /// `plan_on` is asked for only if there is something to do.
  Result<Outcome> Run(const std::function<Result<Snapshot>()>& plan_on) {
    const Stopwatch clock;
    ARROW_ASSIGN_OR_RAISE(charter_, CharterOf(request_, options_));
    ARROW_ASSIGN_OR_RAISE(
        folder_, FindSame(snapshot_.storage(), options_.job_id, charter_, options_.dry_run));
    ARROW_ASSIGN_OR_RAISE(auto earlier, Rejoin());
    if (earlier) return *std::move(earlier);
    ARROW_ASSIGN_OR_RAISE(snapshot_, plan_on());
    if (!folder_) {
      ARROW_ASSIGN_OR_RAISE(charter_.spec, Plan(snapshot_, request_, options_));
    }
    if (!folder_ && !options_.dry_run && (!options_.job_id.empty() || options_.executor)) {
      ARROW_ASSIGN_OR_RAISE(folder_, JobFolder::Create(snapshot_.storage(), snapshot_.version(),
                                                       options_.job_id, charter_.Serialize()));
      // Another driver may have been first.
      ARROW_ASSIGN_OR_RAISE(earlier, folder_->named() ? Rejoin() : std::nullopt);
      if (earlier) return *std::move(earlier);
    }
    ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(charter_.spec));
    const double plan_seconds = clock.Elapsed();
    Outcome outcome{.snapshot = snapshot_};
    const Status status = options_.dry_run
                              ? DryRun(snapshot_, bound, options_).Value(&outcome.result)
                              : Work(bound).Value(&outcome);
    if (!status.ok()) return WindUp(status);
    outcome.result.seconds.plan = plan_seconds;
    outcome.result.seconds.total = clock.Elapsed();
    return outcome;
  }

 private:
  /// Takes up the folder's job, and gives its outcome if it has one.
  Result<std::optional<Outcome>> Rejoin() {
    if (!folder_) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(Charter recorded, Charter::Of(*folder_));
    ARROW_RETURN_NOT_OK(recorded.CheckSame(charter_, folder_->id()));
    charter_ = std::move(recorded);
    ARROW_RETURN_NOT_OK(Tune(request_, options_, charter_.spec));
    return FindOutcome(*folder_, snapshot_, !options_.dry_run);
  }

  Result<Outcome> Work(const BoundSpec& bound) {
    Spec& spec = charter_.spec;
    const bool resumable = folder_ && folder_->named();
    // The folder of a job with an id does what a lease would.
    ARROW_ASSIGN_OR_RAISE(const auto lease, resumable ? nullptr : table::Lease::Take(snapshot_));
    ARROW_ASSIGN_OR_RAISE(const Snapshot start,
                          resumable ? StartOf(*folder_, spec, snapshot_) : snapshot_);
    Committer committer(start, spec, bound,
                        {folder_, options_.rows_per_task.value_or(INT64_MAX), request_.replace});
    if (resumable) {
      ARROW_ASSIGN_OR_RAISE(auto receipts, ReadReceipts(*folder_));
      if (spec.targets.empty()) {
        ARROW_ASSIGN_OR_RAISE(spec.targets, ReadTargets(*folder_));
      }
      for (Receipt& receipt : receipts) {
        if (spec.max_errors || receipt.failures.empty()) committer.Accept(std::move(receipt));
      }
      ARROW_RETURN_NOT_OK(
          committer.Resume(start.version() > snapshot_.version() ? start : snapshot_));
    }
    ARROW_ASSIGN_OR_RAISE(JobResult result,
                          Drive(spec, bound, request_.transform, options_, folder_, committer));
    return Outcome{std::move(result), committer.snapshot()};
  }

  /// After a failure, only a checkpoint stays.
  Result<Outcome> WindUp(const Status& failure) const {
    if (!folder_ || options_.dry_run || KindOf(failure) == ErrorKind::kCommitUnknown)
      return failure;
    if (folder_->named()) {
      // A driver that commits the job pulls its files from under the others.
      const auto outcome = FindOutcome(*folder_, snapshot_, true);
      if (outcome.ok() && *outcome && !failure.IsCancelled()) return **outcome;
      const bool aborted = !outcome.ok() && KindOf(outcome.status()) == ErrorKind::kCommitConflict;
      if (outcome.ok() && !*outcome) NoteFailure(*folder_);
      if (!aborted) return failure;
    }
    ARROW_UNUSED(Abort(*folder_));  // Or else a cleanup does it.
    return failure;
  }

  Snapshot snapshot_;
  const Request& request_;
  const JobOptions& options_;
  Charter charter_;
  std::optional<JobFolder> folder_;
};

}  // namespace

Result<Outcome> RunTransform(const std::string& uri, const Request& request,
                             const JobOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto storage,
                        table::Storage::Open(uri, options.access, options.memory_limit / 8));
  // A job that has committed needs no `read_version`, which may be gone.
  const bool later = !options.job_id.empty() && options.read_version.index() != 0;
  ARROW_ASSIGN_OR_RAISE(const Snapshot first,
                        Snapshot::Open(storage, later ? VersionRef() : options.read_version));
  return TransformJob(first, request, options).Run([&] {
    return later ? Snapshot::Open(storage, options.read_version) : first;
  });
}

Result<Outcome> RunTransform(const Snapshot& snapshot, const Request& request,
                             const JobOptions& options) {
  return TransformJob(snapshot, request, options).Run([&]() -> Result<Snapshot> {
    return snapshot;
  });
}

}  // namespace pennon::job
