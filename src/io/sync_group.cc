#include "io/sync_group.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <set>

#include "base/process.h"
#include "base/task.h"
#include "io/local_file.h"

namespace pennon::io {
namespace {

/// The files that wait in all the groups of this process.
std::atomic<size_t> open_files = 0;

size_t MostOpenFiles() {
  constexpr int64_t kMost = 64;
  return std::min(kMost, OpenFileLimit() / 16);
}

}  // namespace

SyncGroup::~SyncGroup() { open_files -= waiting_.size(); }

Status SyncGroup::Add(std::string path, arrow::internal::FileDescriptor file) {
  sync_file_range(file.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
  std::unique_lock lock(mutex_);
  waiting_.push_back({std::move(path), std::move(file)});
  if (++open_files < MostOpenFiles()) return failure_;
  lock.unlock();
  return Sync();
}

Status SyncGroup::Sync() {
  const std::lock_guard lock(mutex_);
  failure_ &= CatchOutOfMemory([&] { return SyncWaiting(); });
  open_files -= std::exchange(waiting_, {}).size();
  return failure_;
}

Status SyncGroup::SyncWaiting() {
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(waiting_), kAtOnce, [&](int64_t i) {
    auto& [path, descriptor] = waiting_[i];
    if (fdatasync(descriptor.fd()) != 0) return SystemError("sync", path);
    return close(descriptor.Detach()) == 0 ? Status::OK() : SystemError("close", path);
  }));
  std::set<std::filesystem::path> folders;
  for (const File& file : waiting_) {
    if (!folders.insert(std::filesystem::path(file.path).parent_path()).second) continue;
    // A folder that is gone held only files that have been discarded since.
    if (Status status = SyncParent(file.path); !status.ok() && !IsNotFound(status)) return status;
  }
  return Status::OK();
}

}  // namespace pennon::io
