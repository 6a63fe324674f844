#include "pennon/job.h"

#include "api/guard.h"
#include "job/ops/run_task.h"
#include "job/ops/transform/preview.h"
#include "job/ops/transform/transform.h"
#include "job/state/ending.h"
#include "job/state/registry.h"

namespace pennon {
namespace {

Result<JobResult> Run(const std::string& uri, const job::TransformRequest& request,
                      const JobOptions& options) {
  return Guarded([&]() -> Result<JobResult> {
    const int64_t cache_bytes = job::MemoryBudget(options.memory_limit).metadata_cache();
    ARROW_ASSIGN_OR_RAISE(const auto storage,
                          table::Storage::Open(uri, options.access, cache_bytes));
    ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
    ARROW_ASSIGN_OR_RAISE(job::Outcome outcome, job::RunTransform(head, request, options));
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

Result<std::shared_ptr<arrow::Table>> Preview(const std::string& uri, const Transform& transform,
                                              int64_t rows, const JobOptions& options,
                                              const std::vector<std::string>& columns,
                                              const std::shared_ptr<arrow::Schema>& output_schema) {
  return Guarded([&]() -> Result<std::shared_ptr<arrow::Table>> {
    ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, options.access));
    ARROW_ASSIGN_OR_RAISE(const auto snapshot,
                          table::Snapshot::OpenOnBranch(storage, options.read_version));
    const job::TransformRequest request{
        .transform = transform, .columns = columns, .output_schema = output_schema};
    return job::Preview(snapshot, request, rows, options);
  });
}

Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const PerWorker& transform, const StopCheck& stop) {
  return RunTask(job, task, access, transform, stop, {});
}

Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const Transform& transform, const StopCheck& stop,
                            const CheckIn& check_in) {
  return Guarded([&] { return job::RunTask(job, task, access, transform, stop, check_in); });
}

Result<std::vector<JobInfo>> ListJobs(const std::string& uri, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
  return job::ListJobs(head);
}

Status AbortJob(const std::string& uri, const std::string& job_id, const Access& access) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
  return job::AbortById(storage, job_id);
}

}  // namespace pennon
