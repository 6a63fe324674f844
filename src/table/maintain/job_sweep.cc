#include "table/maintain/job_sweep.h"

#include <algorithm>

#include "io/file_ops.h"

namespace pennon::table {

Result<JobSweep> JobSweep::Plan(const Storage& storage,
                                std::chrono::system_clock::time_point abandoned,
                                const IsJobRuledOut& is_ruled_out) {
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
    bool kept = job && (job->named() || active >= abandoned);
    if (kept && !job->record().result) {
      ARROW_ASSIGN_OR_RAISE(const bool ruled_out, is_ruled_out(*job));
      if (ruled_out) sweep.ended_.insert(job->file_prefix());
      kept = !ruled_out;
    }
    const bool open = kept && !job->record().result;
    if (open) sweep.open_.emplace(job->file_prefix(), job->id());
    if (kept && !open) sweep.ended_.insert(job->file_prefix());
    if (job && !kept) ++sweep.jobs_removed_;
    if (open && active > std::chrono::system_clock::now() - std::chrono::weeks(1)) {
      sweep.versions_[job->id()] = job->record().version;
    }
    const std::string folder = std::string(kJobsDirectory).append("/").append(name).append("/");
    for (const auto& [path, status] : files) {
      const std::string top = path.substr(0, path.find('/'));
      const bool own = top == path || (job && top == job->record().nonce);
      // A record that was listed and then not found may be a new job's by now.
      if ((open && own) || (path == "job" && (kept || !job))) continue;
      sweep.leftovers_[folder + top].push_back({folder + path, status});
    }
  }
  return sweep;
}

const std::string* JobSweep::OpenJobOf(std::string_view name) const {
  const auto after = open_.upper_bound(std::string(name));
  if (after == open_.begin() || !name.starts_with(std::prev(after)->first)) return nullptr;
  return &std::prev(after)->second;
}

bool JobSweep::IsLeftOver(std::string_view name) const {
  const auto after = ended_.upper_bound(std::string(name));
  return after != ended_.begin() && name.starts_with(*std::prev(after));
}

std::unordered_set<std::string> JobSweep::files() const {
  std::unordered_set<std::string> paths;
  for (const auto& [top, files] : leftovers_) {
    for (const io::TreeEntry& file : files) paths.insert(file.path);
  }
  return paths;
}

int64_t JobSweep::bytes() const {
  int64_t bytes = 0;
  for (const auto& [top, files] : leftovers_) {
    for (const io::TreeEntry& file : files) bytes += file.status.size;
  }
  return bytes;
}

void JobSweep::Spare(const std::string& path) {
  const size_t job_end = path.find('/', kJobsDirectory.size() + 1);
  if (job_end != std::string::npos) leftovers_.erase(path.substr(0, path.find('/', job_end + 1)));
}

Status JobSweep::Remove(const Storage& storage) const {
  std::vector<io::Location> records;
  std::vector<io::Location> folders;
  for (const auto& [top, files] : leftovers_) {
    (files[0].path == top ? records : folders).push_back(storage.root() / top);
  }
  // Records go first, so that no job is left with a part of its files.
  ARROW_RETURN_NOT_OK(io::DeleteAll(records));
  for (const io::Location& folder : folders) ARROW_RETURN_NOT_OK(io::DeleteTree(folder));
  for (const auto& [top, files] : leftovers_) {
    storage.root().store->Prune((storage.root() / top.substr(0, top.rfind('/'))).path);
  }
  PruneJobs(storage);
  return Status::OK();
}

}  // namespace pennon::table
