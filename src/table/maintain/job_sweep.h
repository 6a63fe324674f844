#pragma once

#include <set>

#include "table/storage.h"

namespace pennon::table {

/// What a cleanup must keep for jobs, and what it may remove of theirs.
class JobSweep {
 public:
  /// A job without a `job_id` is given up if it has written nothing since `abandoned`.
  static Result<JobSweep> Plan(const Storage& storage,
                               std::chrono::system_clock::time_point abandoned);

  /// The first version that a job needs, of those that have written anything in the last week.
  int64_t oldest_version() const { return oldest_version_; }
  /// Whether an open job put this file into the data directory, to commit it.
  bool Claims(std::string_view name) const;
  int64_t bytes() const { return bytes_; }

  Status Remove(const Storage& storage) const;

 private:
  int64_t oldest_version_ = INT64_MAX;
  std::set<std::string> open_nonces_;
  int64_t bytes_ = 0;
  /// Records go before folders.
  std::vector<io::Location> files_;
  std::map<std::string, io::Location> folders_;
};

}  // namespace pennon::table
