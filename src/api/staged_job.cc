#include "pennon/staged_job.h"

#include "api/guard.h"
#include "job/ops/merge/merge.h"
#include "job/ops/merge/planning.h"

namespace pennon {
namespace {

Result<table::Snapshot> OpenLatest(const std::string& uri, const StagedOptions& options) {
  ARROW_ASSIGN_OR_RAISE(
      const auto storage,
      table::Storage::Open(uri, options.access,
                           job::MemoryBudget(options.memory_limit).metadata_cache()));
  return table::Snapshot::Open(storage, {});
}

Result<JobResult> ResultOf(Result<job::Outcome> outcome) {
  ARROW_RETURN_NOT_OK(outcome);
  return std::move(outcome->result);
}

}  // namespace

const std::string& AlignmentPlan::job() const { return alignment_->tasks().job; }
const std::vector<std::string>& AlignmentPlan::tasks() const { return alignment_->tasks().tasks; }

Result<JobResult> AlignmentPlan::Commit(std::span<const std::string> results,
                                        const StopCheck& stop) {
  return ResultOf(Guarded([&] { return alignment_->Commit(results, stop); }));
}

Result<StagedJob> StagedJob::Of(Result<job::Staged::Ptr> staged) {
  StagedJob wrapped;
  ARROW_ASSIGN_OR_RAISE(wrapped.job_, std::move(staged));
  return wrapped;
}

Result<StagedJob> StagedJob::Create(const std::string& uri, const arrow::Schema& schema,
                                    const StagedOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto current, OpenLatest(uri, options));
  ARROW_ASSIGN_OR_RAISE(job::Job job, Guarded([&] {
                          return job::OpenMergeJob(current, schema, options, true, false);
                        }));
  return Of(std::make_shared<job::Staged>(std::move(job)));
}

Result<StagedJob> StagedJob::Open(const std::string& uri, const std::string& job_id,
                                  const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  return Of(job::Staged::Open(storage, job_id));
}

std::string StagedJob::Serialize() const { return job_->Serialize(); }

Result<StagedJob> StagedJob::Deserialize(std::string_view bytes, const Access& access) {
  return Of(job::Staged::Parse(bytes, access));
}

const std::string& StagedJob::job_id() const { return job_->folder().id(); }
int64_t StagedJob::read_version() const { return job_->folder().record().version; }

Result<std::string> StagedJob::Write(arrow::RecordBatchReader& data, const StopCheck& stop) const {
  return Guarded([&] { return job_->Write(data, stop); });
}

Result<std::vector<std::string>> StagedJob::Parts() const { return job_->Parts(); }

Result<AlignmentPlan> StagedJob::PlanAlignment(std::span<const std::string> parts,
                                               const Executor& executor,
                                               const StopCheck& stop) const {
  AlignmentPlan plan;
  ARROW_ASSIGN_OR_RAISE(plan.alignment_,
                        Guarded([&] { return job::Alignment::Plan(job_, parts, executor, stop); }));
  return plan;
}

Status StagedJob::Abort() const { return job_->Abort(); }

Result<JobResult> MergeColumns(const std::string& uri, arrow::RecordBatchReader& source,
                               const MergeOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto current, OpenLatest(uri, options.job));
  return ResultOf(Guarded([&] { return job::Merge(current, source, options); }));
}

Result<JobResult> MergeColumns(const std::string& uri, const arrow::Schema& schema,
                               const PartsWriter& write_parts, const MergeOptions& options) {
  if (options.dry_run)
    return Status::Invalid(
        "a dry run keeps its keys on one machine, and so reads its source there");
  ARROW_ASSIGN_OR_RAISE(const auto current, OpenLatest(uri, options.job));
  const auto write = [&](const job::Staged::Ptr& job) { return write_parts(*StagedJob::Of(job)); };
  return ResultOf(Guarded([&] { return job::Merge(current, schema, write, options); }));
}

}  // namespace pennon
