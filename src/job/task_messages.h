// What travels between a coordinator and the processes that run its tasks. None of it is stored.
#pragma once

#include "job/output/output_set.h"
#include "job/state/job_record.h"
#include "table/commit/edits.h"

namespace pennon::job {

/// The operations whose tasks can run in other processes.
enum class Work : uint8_t { kTransform, kMerge, kWrite, kCompact, kRefresh };

/// What the tasks of a step share. It lets a process work for a job without opening the table.
struct TaskHeader {
  Work work = Work::kTransform;
  Spec spec;
  /// The coordinator's run, and which of its steps this is.
  std::string run;
  int64_t step = 0;
  std::string uri;
  std::vector<table::BasePath> bases;
  std::string job_id;
  std::string nonce;
  int64_t start_version = 0;
  /// How many tasks the step has.
  int64_t tasks = 1;

  static TaskHeader For(Work work, const Spec& spec, const table::JobFolder& job, std::string run,
                        int64_t step = 0);
  /// Refuses one from another release.
  static Result<TaskHeader> Parse(std::string_view message);
  std::string Serialize() const;

  /// Makes no request.
  Result<table::JobFolder> OpenFolder(const Access& access) const;
};

struct TaskMessage {
  int64_t number = 0;
  /// What `Operation::Export` gave.
  std::string body;

  static Result<TaskMessage> Parse(std::string_view message);
  std::string Serialize() const;
};

/// What running tasks must know of the others.
struct TaskBrief {
  /// The most tasks that run at once, and so share the job's limits.
  int64_t sharers = 1;
  /// See `Step`.
  bool transform_works = true;
  /// The number of the first task that has not ended.
  int64_t first_unfinished = 0;

  static Result<TaskBrief> Parse(std::string_view message);
  std::string Serialize() const;
};

/// Without its output, it is also the note of a task that is still running.
struct TaskResult {
  /// Which task it is of.
  std::string run;
  int64_t step = 0;
  int64_t number = 0;
  Output output;
  Progress progress;
  JobResult costs;

  static Result<TaskResult> Parse(std::string_view message);
  std::string Serialize() const;
};

/// A fragment that a task names.
Result<table::FragmentEntry> ParseEntry(std::string_view message);

Result<table::Edits> ParseEdits(std::string_view message);
std::string SerializeEdits(const table::Edits& edits);

}  // namespace pennon::job
