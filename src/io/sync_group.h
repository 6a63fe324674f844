#pragma once

#include <mutex>
#include <vector>

#include <arrow/util/io_util.h>

#include "base/error.h"

namespace pennon::io {

/// Makes small local files durable many at a time, which takes a fraction of the waits and of the
/// system calls. Nothing durable may name such a file until `Sync` has succeeded. Thread-safe.
class SyncGroup {
 public:
  SyncGroup() = default;
  SyncGroup(const SyncGroup&) = delete;
  SyncGroup& operator=(const SyncGroup&) = delete;
  ~SyncGroup();

  /// Takes a file that is whole. It stays open until it is synced, so that no write error is lost.
  Status Add(std::string path, arrow::internal::FileDescriptor file);

  /// Makes all the files that were added durable, with their names. After a failure it fails for
  /// good, since the system reports a lost write only once.
  Status Sync();

 private:
  struct File {
    std::string path;
    arrow::internal::FileDescriptor descriptor;
  };

  Status SyncWaiting();

  std::mutex mutex_;
  std::vector<File> waiting_;
  Status failure_;
};

}  // namespace pennon::io
