#include "pennon/job.h"

#include "api/guard.h"
#include "job/registry.h"
#include "job/remote_rows.h"
#include "job/remote_tasks.h"
#include "job/staged/staged_task.h"
#include "job/transform_job.h"

namespace pennon {
namespace {

Result<JobResult> Run(const std::string& uri, const job::Request& request,
                      const JobOptions& options) {
  return Guarded([&]() -> Result<JobResult> {
    ARROW_ASSIGN_OR_RAISE(job::Outcome outcome, job::RunTransform(uri, request, options));
    return std::move(outcome.result);
  });
}

}  // namespace

Result<JobResult> AddColumns(const std::string& uri, const Transform& transform,
                             const JobOptions& options,
                             const std::shared_ptr<arrow::Schema>& output_schema) {
  return Run(uri, {.kind = job::Kind::kAdd, .transform = transform, .output_schema = output_schema},
             options);
}

Result<JobResult> UpdateColumns(const std::string& uri, const Transform& transform,
                                const std::vector<std::string>& columns,
                                const JobOptions& options) {
  return Run(uri, {.kind = job::Kind::kUpdate, .transform = transform, .columns = columns},
             options);
}

Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const PerWorker& transform, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const auto envelope, job::Envelope::Parse(job));
  const auto run = [&]() -> Result<job::TaskResult> {
    using Work = job::Envelope::Work;
    if (envelope.work == Work::kStaged) return job::RunStagedTask(envelope, task, access, stop);
    if (envelope.work == Work::kCompact)
      return job::RunCompactionTask(envelope, task, access, stop);
    if (envelope.work == Work::kWrite) return Status::Invalid("a write has parts, and no tasks");
    return job::RunTransformTask(envelope, task, access, transform, stop);
  };
  ARROW_ASSIGN_OR_RAISE(const job::TaskResult result, Guarded(run));
  return result.Serialize();
}

Result<std::vector<JobInfo>> ListJobs(const std::string& uri, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
  return job::ListJobs(head);
}

Status AbortJob(const std::string& uri, const std::string& job_id, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  const auto folder = job::FindJob(storage, job_id);
  if (folder.ok()) return job::Abort(*folder);
  const bool damaged = KindOf(folder.status()) == ErrorKind::kCorruptData;
  return damaged ? table::JobFolder::DeleteUnread(storage, job_id) : folder.status();
}

}  // namespace pennon
