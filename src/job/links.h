#pragma once

#include "io/uncommitted_files.h"
#include "pennon/stop.h"
#include "table/storage.h"

namespace pennon::job {

/// Gives files of a job's folder their places in the table's data directory, with their sidecars.
class Links {
 public:
  /// The new names start with `prefix`, and `owner` has them from before they exist.
  Links(table::Storage home, table::Storage table, std::string prefix, io::UncommittedFiles& owner)
      : home_(std::move(home)),
        table_(std::move(table)),
        prefix_(std::move(prefix)),
        owner_(owner) {}

  /// Changes the path of each of `files`. It reuses the links of earlier calls, and removes those
  /// that are no longer wanted.
  Status Make(std::span<table::DataFile* const> files, const StopCheck& stop);

 private:
  const table::Storage home_;
  const table::Storage table_;
  const std::string prefix_;
  io::UncommittedFiles& owner_;
  /// By the path in the folder.
  std::map<std::string, table::DataFile> made_;
  int64_t count_ = 0;
};

}  // namespace pennon::job
