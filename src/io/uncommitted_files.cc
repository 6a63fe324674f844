#include "io/uncommitted_files.h"

#include "base/task.h"

namespace pennon::io {
namespace {

constexpr int kRequestsAtOnce = 64;

/// Those whose paths start with `prefix`.
std::vector<Location> Below(const std::map<std::string, Location>& files, std::string_view prefix) {
  std::vector<Location> found;
  for (auto at = files.lower_bound(std::string(prefix));
       at != files.end() && at->first.starts_with(prefix); ++at) {
    found.push_back(at->second);
  }
  return found;
}

}  // namespace

UncommittedFiles::~UncommittedFiles() {
  if (owned_) DiscardAll();
}

void UncommittedFiles::DiscardAll() {
  const std::lock_guard lock(mutex_);
  // A file that cannot be deleted is an orphan for a later cleanup.
  ARROW_UNUSED(DeleteAll(Below(std::exchange(files_, {}), "")));
  for (; !directories_.empty(); directories_.pop_back()) {
    directories_.back().store->Prune(directories_.back().path);
  }
}

void UncommittedFiles::Track(Location file) {
  const std::lock_guard lock(mutex_);
  std::string path = file.path;
  files_.emplace(std::move(path), std::move(file));
}

void UncommittedFiles::TrackDirectory(Location directory) {
  const std::lock_guard lock(mutex_);
  directories_.push_back(std::move(directory));
}

Result<std::vector<Location>> UncommittedFiles::FindMissing() {
  const std::lock_guard lock(mutex_);
  std::vector<Location> files = Below(files_, "");
  const bool remote = !files.empty() && files[0].store->traits().remote;
  ARROW_RETURN_NOT_OK(ParallelFor(
      Threads::kWaiting, std::ssize(files), remote ? kRequestsAtOnce : 1, [&](int64_t i) {
        const Status status = files[i].store->Stat(files[i].path).status();
        if (status.ok()) files[i] = {};
        return IsNotFound(status) ? Status::OK() : status;
      }));
  std::erase_if(files, [](const Location& present) { return !present.store; });
  return files;
}

void UncommittedFiles::Discard(std::span<const Location> files) {
  const int at_once = !files.empty() && files[0].store->traits().remote ? kRequestsAtOnce : 1;
  ARROW_UNUSED(ParallelFor(Threads::kWaiting, std::ssize(files), at_once, [&](int64_t i) {
    // A file that stays is still tracked, and gets another try.
    if (files[i].store->Delete(files[i].path).ok()) {
      const std::lock_guard lock(mutex_);
      files_.erase(files[i].path);
    }
    return Status::OK();
  }));
}

void UncommittedFiles::DiscardDirectory(const Location& directory) {
  std::unique_lock lock(mutex_);
  const std::vector<Location> files = Below(files_, directory.path + "/");
  lock.unlock();
  Discard(files);
  if (!files.empty()) directory.store->Prune(directory.path);
}

}  // namespace pennon::io
