// What the tasks of a `TaskSet` share, and what each sends back.
#pragma once

#include "job/stored_result.h"
#include "table/job_folder.h"

namespace pennon::job {

/// Where a job's folder is, for a process that has not opened the table.
struct Envelope {
  enum class Work : uint8_t { kTransform, kStaged, kWrite, kCompact };

  Work work = Work::kTransform;
  /// The rest of what the tasks share.
  std::string body;
  std::string uri;
  std::vector<table::BasePath> bases;
  std::string job_id;
  std::string nonce;
  int64_t version = 0;

  static Envelope For(Work work, const table::JobFolder& folder, std::string body);
  /// Refuses one from another release.
  static Result<Envelope> Parse(std::string_view message);
  std::string Serialize() const;

  /// Makes no request.
  Result<table::JobFolder> Open(const Access& access, int64_t cache_bytes) const;
};

struct TaskResult {
  /// Messages that depend on the work.
  std::vector<std::string> items;
  int64_t rows_scanned = 0;
  JobResult costs;
  /// Which one it is of, where the items do not tell.
  int64_t task = 0;

  static Result<TaskResult> Parse(std::string_view message);
  std::string Serialize() const;
};

/// Counts the bytes that a storage moves from now on.
class Meter {
 public:
  explicit Meter(table::Storage storage)
      : storage_(std::move(storage)),
        read_(storage_.traffic().bytes_read),
        written_(storage_.traffic().bytes_written) {}

  JobResult AddTo(JobResult costs) const {
    costs.bytes_read += storage_.traffic().bytes_read - read_;
    costs.bytes_written += storage_.traffic().bytes_written - written_;
    return costs;
  }

 private:
  table::Storage storage_;
  int64_t read_;
  int64_t written_;
};

}  // namespace pennon::job
