#include "pennon/job.h"

#include "api/guard.h"
#include "job/local.h"

namespace pennon {
namespace {

Result<JobResult> Run(const std::string& uri, const job::Request& request,
                      const JobOptions& options) {
  return Guarded([&]() -> Result<JobResult> {
    ARROW_ASSIGN_OR_RAISE(const table::Snapshot snapshot, job::OpenForJob(uri, options));
    ARROW_ASSIGN_OR_RAISE(job::Outcome outcome, job::RunTransform(snapshot, request, options));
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

}  // namespace pennon
