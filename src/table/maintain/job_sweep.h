#pragma once

#include <set>
#include <unordered_set>

#include "table/job_folder.h"

namespace pennon::table {

/// Whether other writers have ruled an open job out for good.
using IsJobRuledOut = std::function<Result<bool>(const JobFolder& job)>;

/// What a cleanup must keep for jobs, and what it may remove of theirs.
class JobSweep {
 public:
  /// A job without a `job_id` is given up if it has written nothing since `abandoned`.
  static Result<JobSweep> Plan(const Storage& storage,
                               std::chrono::system_clock::time_point abandoned,
                               const IsJobRuledOut& is_ruled_out);

  /// The first version that each job needs, of those that have written anything in the last week.
  const std::map<std::string, int64_t>& versions() const { return versions_; }
  /// The id of the open job that wrote this file of the data directory, or null.
  const std::string* OpenJobOf(std::string_view name) const;
  /// Whether a job wrote it that has ended or is to go, and so will not commit it any more.
  bool IsLeftOver(std::string_view name) const;
  int64_t jobs_removed() const { return jobs_removed_; }

  /// The files that are to go, by their paths from the table's root; and their size.
  std::unordered_set<std::string> files() const;
  int64_t bytes() const;
  /// Keeps this file after all, if it is one of those, and with it the folder that would go whole.
  void Spare(const std::string& path);

  Status Remove(const Storage& storage) const;

 private:
  std::map<std::string, int64_t> versions_;
  /// The ids of open jobs by the prefixes of their data files, and the prefixes of the others.
  std::map<std::string, std::string> open_;
  std::set<std::string> ended_;
  int64_t jobs_removed_ = 0;
  /// The files and folders directly in a job's folder that are to go, by their paths from the root.
  /// Each has the files that it is or holds, by the same paths.
  std::map<std::string, std::vector<io::TreeEntry>> leftovers_;
};

}  // namespace pennon::table
