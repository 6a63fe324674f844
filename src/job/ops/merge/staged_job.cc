#include "job/ops/merge/staged_job.h"

#include "job/state/checkpoint.h"
#include "job/state/ending.h"
#include "job/state/format_1.h"
#include "table/read/take.h"

namespace pennon::job {

Staged::Staged(Job job, std::string run)
    : run_(std::move(run)), lease_(std::move(job.lease)), job_(std::move(job)) {
  if (job_.head.version() == folder().record().version) start_ = job_.head;
}

Result<Staged::Ptr> Staged::Open(const table::Storage& storage, const std::string& job_id) {
  ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
  ARROW_ASSIGN_OR_RAISE(table::JobFolder folder, FindJob(head.storage(), job_id));
  ARROW_ASSIGN_OR_RAISE(JobDefinition definition, DefinitionOf(folder));
  if (definition.operation != "staged") {
    return Status::Invalid("the job '", job_id, "' is not a staged one; ", definition.operation,
                           " began it");
  }
  ARROW_ASSIGN_OR_RAISE(folder, MigrateFromFormat1(folder, head));
  ARROW_ASSIGN_OR_RAISE(definition, DefinitionOf(folder));
  return std::make_shared<Staged>(Job{std::move(folder), std::move(definition.spec), head, true});
}

Result<Staged::Ptr> Staged::Parse(std::string_view message, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(TaskHeader header, TaskHeader::Parse(message));
  if (header.work != Work::kMerge) return Status::Invalid("these bytes are not a staged job");
  ARROW_ASSIGN_OR_RAISE(table::JobFolder folder, header.OpenFolder(access));
  const table::Snapshot unopened(folder.table(), table::Naming::kV2, {});
  return std::make_shared<Staged>(Job{std::move(folder), std::move(header.spec), unopened, true},
                                  std::move(header.run));
}

std::string Staged::Serialize() const {
  return TaskHeader::For(Work::kMerge, job_.spec, folder(), run_).Serialize();
}

Result<std::vector<int64_t>> Staged::AddressesOfOffsets(std::span<const int64_t> offsets) const {
  std::unique_lock lock(mutex_);
  if (!start_) {
    ARROW_ASSIGN_OR_RAISE(start_,
                          table::Snapshot::Open(folder().table(), folder().record().version));
  }
  lock.unlock();
  return table::AddressesOfPositions(*start_, offsets);
}

Result<std::string> Staged::Write(arrow::RecordBatchReader& data, const StopCheck& stop,
                                  SoleWriter* sole) const {
  ARROW_ASSIGN_OR_RAISE(const auto result, job_.recorded ? folder().Recheck() : std::nullopt);
  io::UncommittedFiles files;
  Scratch scratch(job_.spec, folder(), run_.empty() ? "" : run_ + "/", stop, files);
  ARROW_ASSIGN_OR_RAISE(const Part part,
                        WritePart(scratch, data, std::bind_front(&Staged::AddressesOfOffsets, this),
                                  sole, result.has_value()));
  std::string bytes = part.Serialize();
  if (run_.empty() && !result) {
    const std::string name = "parts/" + std::to_string(part.rows) + "-" + part.name;
    ARROW_RETURN_NOT_OK(WriteRecord(folder(), name, bytes, files));
  }
  files.Release();
  return bytes;
}

Result<std::vector<std::string>> Staged::Parts() const {
  ARROW_RETURN_NOT_OK(folder().Recheck());
  ARROW_ASSIGN_OR_RAISE(auto records, ReadRecords(folder(), "parts"));
  std::vector<std::string> parts;
  for (auto& [name, part] : records) parts.push_back(std::move(part));
  return parts;
}

Result<Job> Staged::AtLatest() const {
  Job job = job_;
  ARROW_ASSIGN_OR_RAISE(job.head, table::Snapshot::Open(folder().table(), {}));
  return job;
}

Status Staged::Abort() const {
  ARROW_ASSIGN_OR_RAISE(const Job job, AtLatest());
  const auto commit = FindCommit(folder(), job.head);
  if (!commit.ok() && KindOf(commit.status()) != ErrorKind::kCommitConflict) return commit.status();
  ARROW_RETURN_NOT_OK(commit.ok() && *commit ? Conclude(folder(), **commit) : job::Abort(folder()));
  ReleaseLease();
  return Status::OK();
}

void Staged::ReleaseLease() const {
  const std::lock_guard lock(mutex_);
  lease_.reset();
}

Alignment::Alignment(Staged::Ptr job, Job at_latest, const Executor& executor)
    : job_(std::move(job)),
      coordinator_(
          std::move(at_latest),
          {.work = Work::kMerge,
           .run = {.executor = executor, .stop = StopCheck([this] { return stop_.Poll(); })},
           .note = {"staged"},
           .job_outlives_run = true}) {}

Result<std::unique_ptr<Alignment>> Alignment::Plan(Staged::Ptr job,
                                                   std::span<const std::string> parts,
                                                   const Executor& executor,
                                                   const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(Job at_latest, job->AtLatest());
  std::unique_ptr<Alignment> plan(new Alignment(std::move(job), std::move(at_latest), executor));
  plan->stop_ = stop;
  if (const Status status = plan->MatchKeys(parts); !status.ok()) {
    ARROW_RETURN_NOT_OK(plan->coordinator_.WindUp(status));
  }
  return plan;
}

Status Alignment::MatchKeys(std::span<const std::string> parts) {
  ARROW_ASSIGN_OR_RAISE(operation_, MergeOperation::Make(coordinator_.job(), parts, {}));
  ARROW_RETURN_NOT_OK(coordinator_.Begin(*operation_));
  while (!coordinator_.outcome() && !operation_->aligning()) {
    ARROW_RETURN_NOT_OK(coordinator_.Advance());
  }
  tasks_ = coordinator_.runner().Export();
  return Status::OK();
}

Result<Outcome> Alignment::Commit(std::span<const std::string> results, const StopCheck& stop) {
  if (end_ && end_->ok()) (*end_)->result.replayed = true;
  if (end_) return *end_;
  stop_ = stop;
  const Status status = coordinator_.outcome() ? Status::OK() : Finish(results);
  // After any other failure the caller may try again.
  if (!status.ok() && KindOf(status) != ErrorKind::kCommitConflict) return status;
  end_ = status.ok() ? *coordinator_.outcome() : coordinator_.WindUp(status);
  if (end_->ok()) job_->ReleaseLease();
  return *end_;
}

Status Alignment::Finish(std::span<const std::string> results) {
  if (!aligned_) ARROW_RETURN_NOT_OK(coordinator_.Advance(results));
  aligned_ = true;
  if (coordinator_.step().tasks == 0) ARROW_RETURN_NOT_OK(coordinator_.TryCommit(stop_));
  if (coordinator_.outcome()) return Status::OK();
  return CommitConflict(coordinator_.step().redo_reason, ". Plan the alignment again");
}

}  // namespace pennon::job
