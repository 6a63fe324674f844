#pragma once

#include <set>
#include <unordered_set>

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

  /// The files that are to go, by their paths from the table's root; and their size.
  std::unordered_set<std::string> files() const;
  int64_t bytes() const;
  /// Keeps this file after all, if it is one of those, and with it the folder that would go whole.
  void Spare(const std::string& path);

  Status Remove(const Storage& storage) const;

 private:
  int64_t oldest_version_ = INT64_MAX;
  std::set<std::string> open_nonces_;
  /// The files and folders directly in a job's folder that are to go, by their paths from the root.
  /// Each has the files that it is or holds, by the same paths.
  std::map<std::string, std::vector<io::TreeEntry>> leftovers_;
};

}  // namespace pennon::table
