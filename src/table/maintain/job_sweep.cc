#include "table/maintain/job_sweep.h"

#include <algorithm>

#include "io/file_ops.h"
#include "table/job_folder.h"

namespace pennon::table {

Result<JobSweep> JobSweep::Plan(const Storage& storage,
                                std::chrono::system_clock::time_point abandoned) {
  const io::Location jobs = storage.root() / kJobsDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto tree, jobs.store->ListTree(jobs.path));
  std::map<std::string, std::vector<io::TreeEntry>> by_job;
  for (const auto& [path, status] : tree) {
    const size_t slash = path.find('/');
    if (slash == std::string::npos) continue;
    by_job[path.substr(0, slash)].push_back({path.substr(slash + 1), status});
  }
  JobSweep sweep;
  for (const auto& [name, files] : by_job) {
    ARROW_ASSIGN_OR_RAISE(const auto job, JobFolder::Find(storage, JobFolder::IdOf(name)));
    const auto modified = [](const io::TreeEntry& file) { return file.status.modified; };
    const auto active = modified(std::ranges::max(files, {}, modified));
    const bool kept = job && (job->named() || active >= abandoned);
    const bool open = kept && !job->record().result;
    if (open) sweep.open_nonces_.insert(job->record().nonce);
    if (open && active > std::chrono::system_clock::now() - std::chrono::weeks(1)) {
      sweep.oldest_version_ = std::min(sweep.oldest_version_, job->record().version);
    }
    for (const auto& [path, status] : files) {
      const std::string top = path.substr(0, path.find('/'));
      const bool own = top == path || (job && top == job->record().nonce);
      // A record that was listed and then not found may be a new job's by now.
      if ((open && own) || (path == "job" && (kept || !job))) continue;
      sweep.bytes_ += status.size;
      const io::Location place = jobs / name / top;
      if (top == path) sweep.files_.push_back(place);
      if (top != path) sweep.folders_.emplace(place.path, place);
    }
  }
  return sweep;
}

bool JobSweep::Claims(std::string_view name) const {
  return std::ranges::any_of(open_nonces_,
                             [&](const std::string& nonce) { return name.starts_with(nonce); });
}

Status JobSweep::Remove(const Storage& storage) const {
  ARROW_RETURN_NOT_OK(io::DeleteAll(files_));
  for (const auto& [path, folder] : folders_) ARROW_RETURN_NOT_OK(io::DeleteTree(folder));
  const auto prune_parent = [&](const std::string& path) {
    storage.root().store->Prune(path.substr(0, path.rfind('/')));
  };
  for (const io::Location& file : files_) prune_parent(file.path);
  for (const auto& [path, folder] : folders_) prune_parent(path);
  PruneJobs(storage);
  return Status::OK();
}

}  // namespace pennon::table
