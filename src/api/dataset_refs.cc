// `Dataset`: tags and branches.

#include "api/guard.h"
#include "job/state/registry.h"
#include "pennon/dataset.h"
#include "table/maintain/branches.h"
#include "table/refs.h"

namespace pennon {
namespace {

/// Such a job holds no lease, though its writers may be at work. A branch that cannot be opened has
/// none that could go on.
Status CheckHasNoStagedJob(const table::Snapshot& any, const std::string& branch) {
  const auto head = table::Snapshot::Open(any.storage(), BranchVersion{branch, std::nullopt});
  if (!head.ok() || branch == kMainBranch) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<JobInfo> jobs, job::ListJobs(*head));
  for (const JobInfo& job : jobs) {
    if (job.operation != "staged" || job.committed) continue;
    return Status::Invalid("the staged job '", job.job_id, "' needs the branch '", branch,
                           "'; commit it or abort it first");
  }
  return Status::OK();
}

}  // namespace

Result<std::map<std::string, TagInfo>> Dataset::Tags() const {
  ARROW_ASSIGN_OR_RAISE(const auto own, table::Branch::Of(*snapshot_));
  ARROW_ASSIGN_OR_RAISE(const table::Refs refs, table::ListTags(own.table));
  std::map<std::string, TagInfo> tags;
  for (const auto& [name, ref] : refs) tags[name] = {ref.version, ref.branch, ref.manifest_size};
  return tags;
}

Status Dataset::CreateTag(const std::string& name) const {
  return table::SetTag(*snapshot_, name, false);
}

Status Dataset::UpdateTag(const std::string& name) const {
  return table::SetTag(*snapshot_, name, true);
}

Status Dataset::DeleteTag(const std::string& name) const {
  ARROW_ASSIGN_OR_RAISE(const auto own, table::Branch::Of(*snapshot_));
  return table::DeleteTag(own.table, name);
}

Result<std::string> Dataset::UriOfBranch(const std::string& uri, const std::string& branch,
                                         const Access& access) {
  return Guarded([&]() -> Result<std::string> {
    ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
    ARROW_ASSIGN_OR_RAISE(const auto given, table::Branch::InFolder(storage));
    ARROW_ASSIGN_OR_RAISE(const auto wanted, given.Sibling(branch));
    return wanted.folder().root().name();
  });
}

Result<std::string> Dataset::BranchOfManifest(std::string_view message) {
  ARROW_ASSIGN_OR_RAISE(std::string name, table::Manifest::BranchIn(message));
  return table::Branch{.name = std::move(name)}.label();
}

// A copy of a branch's folder counts as a table of its own.
std::string Dataset::branch() const {
  return table::Branch::Of(*snapshot_).ValueOr(table::Branch()).label();
}

Result<std::map<std::string, BranchInfo>> Dataset::Branches() const {
  ARROW_ASSIGN_OR_RAISE(const auto own, table::Branch::Of(*snapshot_));
  ARROW_ASSIGN_OR_RAISE(const table::Refs refs, table::ListBranches(own.table));
  std::map<std::string, BranchInfo> branches;
  for (const auto& [name, ref] : refs) {
    branches[name] = {ref.branch, ref.version, ref.created_at, ref.manifest_size};
  }
  return branches;
}

Result<Dataset> Dataset::CreateBranch(const std::string& name) const {
  return Of(Guarded([&] { return table::CreateBranch(*snapshot_, name); }));
}

Status Dataset::DeleteBranch(const std::string& name) const {
  return Guarded([&] {
    ARROW_RETURN_NOT_OK(CheckHasNoStagedJob(*snapshot_, name));
    return table::DeleteBranch(*snapshot_, name);
  });
}

}  // namespace pennon
