#include "io/uncommitted_files.h"

#include "base/task.h"

namespace pennon::io {

UncommittedFiles::~UncommittedFiles() {
  if (!owned_) return;
  // A file that cannot be deleted is an orphan for a later cleanup; the others still go.
  ARROW_UNUSED(ParallelFor(Threads::kWaiting, std::ssize(files_), 16, [&](int64_t i) {
    ARROW_UNUSED(files_[i].store->Delete(files_[i].path));
    return Status::OK();
  }));
  for (; !directories_.empty(); directories_.pop_back()) {
    directories_.back().store->Prune(directories_.back().path);
  }
}

void UncommittedFiles::Track(Location file) {
  const std::lock_guard lock(mutex_);
  files_.push_back(std::move(file));
}

void UncommittedFiles::TrackDirectory(Location directory) {
  const std::lock_guard lock(mutex_);
  directories_.push_back(std::move(directory));
}

Status UncommittedFiles::CheckPresent() {
  constexpr int kAtOnce = 32;
  const std::lock_guard lock(mutex_);
  const bool remote = !files_.empty() && files_[0].store->traits().remote;
  if (remote && std::chrono::steady_clock::now() - start_ < std::chrono::minutes(1))
    return Status::OK();
  return ParallelFor(Threads::kWaiting, std::ssize(files_), remote ? kAtOnce : 1, [&](int64_t i) {
    const Status status = files_[i].store->Stat(files_[i].path).status();
    return IsNotFound(status) ? In(status, "a new file was removed before its commit") : status;
  });
}

void UncommittedFiles::Discard(const Location& file) {
  if (!file.store->Delete(file.path).ok()) return;
  const std::lock_guard lock(mutex_);
  std::erase_if(files_, [&](const Location& tracked) { return tracked.path == file.path; });
}

}  // namespace pennon::io
