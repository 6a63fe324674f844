#include "job/state/job.h"

#include <algorithm>

#include "job/state/checkpoint.h"
#include "job/state/ending.h"
#include "job/state/format_1.h"

namespace pennon::job {
namespace {

Result<bool> FailedWithNothing(const table::JobFolder& job) {
  const io::Location& home = job.home().root();
  ARROW_ASSIGN_OR_RAISE(const auto records, home.store->ListTree(home.path));
  const auto any = [&](std::string_view start) {
    return std::ranges::any_of(records,
                               [&](const auto& file) { return file.path.starts_with(start); });
  };
  ARROW_ASSIGN_OR_RAISE(const auto files, table::ListDataFiles(job.table(), job.file_prefix()));
  ARROW_ASSIGN_OR_RAISE(const auto result, job.Recheck());
  return any("failed") && !any("data/") && !any("attempts/") && files.empty() && !result;
}

/// The job that has the id, unless it gives way.
Result<std::optional<table::JobFolder>> FindEarlier(const table::Storage& storage,
                                                    const JobRequest& request) {
  if (request.id.empty()) return std::nullopt;
  if (request.id.starts_with('~')) return Status::Invalid("a job_id cannot start with '~'");
  ARROW_ASSIGN_OR_RAISE(auto folder, table::JobFolder::Find(storage, request.id));
  if (!folder) return folder;
  ARROW_ASSIGN_OR_RAISE(const JobDefinition recorded, DefinitionOf(*folder));
  const Status same = recorded.CheckSame({request.operation, request.arguments}, request.id);
  if (same.ok()) return folder;
  ARROW_ASSIGN_OR_RAISE(const bool gives_way, FailedWithNothing(*folder));
  if (!gives_way) return same;
  if (!request.dry_run) ARROW_RETURN_NOT_OK(Abort(*folder));
  return std::nullopt;
}

Result<Job> Rejoin(table::JobFolder folder, const table::Snapshot& head,
                   const JobRequest& request) {
  if (!request.dry_run) {
    ARROW_ASSIGN_OR_RAISE(folder, MigrateFromFormat1(folder, head));
  }
  ARROW_ASSIGN_OR_RAISE(JobDefinition recorded, DefinitionOf(folder));
  ARROW_RETURN_NOT_OK(recorded.CheckSame({request.operation, request.arguments}, request.id));
  recorded.spec.dry_run = request.dry_run;
  // Another driver may have begun it on a later version.
  ARROW_ASSIGN_OR_RAISE(auto latest,
                        folder.record().version > head.version() ? head.Latest() : head);
  return Job{std::move(folder), std::move(recorded.spec), std::move(latest), true};
}

}  // namespace

Status Job::EnsureRecorded() {
  if (recorded || spec.dry_run) return Status::OK();
  ARROW_RETURN_NOT_OK(folder.Store());
  recorded = is_new = true;
  return Status::OK();
}

Result<Job> OpenJob(const table::Snapshot& head, const JobRequest& request, const PlanSpec& plan) {
  ARROW_ASSIGN_OR_RAISE(const auto earlier, FindEarlier(head.storage(), request));
  if (earlier) return Rejoin(*earlier, head, request);

  ARROW_ASSIGN_OR_RAISE(const table::Snapshot start,
                        request.read_version.index() == 0
                            ? head
                            : table::Snapshot::OpenOnBranch(head.storage(), request.read_version));
  ARROW_ASSIGN_OR_RAISE(Spec spec, plan(start));
  spec.dry_run = request.dry_run;
  const JobDefinition definition{request.operation, request.arguments, spec};
  Job job{
      table::JobFolder::Draft(start.storage(), start.version(), request.id, definition.Serialize()),
      std::move(spec), start.version() > head.version() ? start : head};
  if (request.dry_run) return job;
  // The record of a job with an id does what a lease would.
  if (request.id.empty() && start.version() > 0) {
    ARROW_ASSIGN_OR_RAISE(job.lease, table::Lease::Take(start, job.folder.id()));
  }
  if (request.id.empty() && !request.shared) return job;
  ARROW_ASSIGN_OR_RAISE(const table::JobFolder stored, job.folder.Store());
  if (stored.record().nonce != job.folder.record().nonce) return Rejoin(stored, head, request);
  job.recorded = job.is_new = true;
  if (request.id.empty() && !request.outlives_driver) return job;
  const Status status = RecordStart(job.folder, start);
  if (status.ok()) return job;
  if (job.folder.named()) {
    NoteFailure(job.folder);
  } else {
    ARROW_UNUSED(Abort(job.folder));  // Or else a cleanup does it.
  }
  return status;
}

Result<table::JobFolder> FindJob(const table::Storage& storage, const std::string& id) {
  ARROW_ASSIGN_OR_RAISE(auto folder, table::JobFolder::Find(storage, id));
  if (folder) return *std::move(folder);
  return Status::Invalid(storage.root().name(), " has no job '", id, "'");
}

}  // namespace pennon::job
