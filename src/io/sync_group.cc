#include "io/sync_group.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/task.h"
#include "io/local_file.h"

namespace pennon::io {

Status SyncGroup::Add(std::string path, arrow::internal::FileDescriptor file) {
  constexpr size_t kMostOpenFiles = 64;
  sync_file_range(file.fd(), 0, 0, SYNC_FILE_RANGE_WRITE);
  std::unique_lock lock(mutex_);
  waiting_.push_back({std::move(path), std::move(file)});
  if (waiting_.size() < kMostOpenFiles) return failure_;
  lock.unlock();
  return Sync();
}

Status SyncGroup::Sync() {
  const std::lock_guard lock(mutex_);
  failure_ &= CatchOutOfMemory([&] { return SyncAll(std::exchange(waiting_, {})); });
  return failure_;
}

Status SyncGroup::SyncAll(std::vector<File> files) {
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(files), kAtOnce, [&](int64_t i) {
    auto& [path, descriptor] = files[i];
    if (fdatasync(descriptor.fd()) != 0) return SystemError("sync", path);
    return close(descriptor.Detach()) == 0 ? Status::OK() : SystemError("close", path);
  }));
  std::set<std::filesystem::path> folders;
  for (const File& file : files) {
    if (!folders.insert(std::filesystem::path(file.path).parent_path()).second) continue;
    // A folder that is gone held only files that have been discarded since.
    if (Status status = SyncParent(file.path); !status.ok() && !IsNotFound(status)) return status;
  }
  return Status::OK();
}

}  // namespace pennon::io
