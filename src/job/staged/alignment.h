#pragma once

#include "job/staged/staged.h"
#include "job/staged/staged_task.h"
#include "table/commit/history.h"

namespace pennon::job {

/// Where an alignment's tasks run.
struct TaskPlace {
  /// Without one, on local threads.
  Executor executor;
  std::optional<int> concurrency;
  /// Called about ten times a second, on the calling thread. A failure stops the tasks.
  std::function<Status(const Progress&)> tick;
};

/// One try at committing a staged job, from one version. Not thread-safe.
class Alignment {
 public:
  /// Refuses if other writers have made the parts meaningless.
  static Result<std::unique_ptr<Alignment>> Plan(Staged::Ptr job,
                                                 std::span<const std::string> parts,
                                                 const TaskPlace& place);

  /// For `RunTask`.
  const TaskSet& tasks() const { return packed_; }
  /// Runs those.
  Result<std::vector<std::string>> RunTasks(const TaskPlace& place);

  /// After a conflict its files are gone, and another may be planned.
  Result<Outcome> Commit(std::span<const std::string> results, const StopCheck& stop,
                         bool require_full_coverage = false);

 private:
  Alignment(Staged::Ptr job, const table::Snapshot& head);

  Status PlanTasks(std::span<const std::string> parts, const TaskPlace& place);
  Status CheckFragmentsExist(const table::Snapshot& start, const table::History& history,
                             const std::map<int64_t, std::vector<Excerpt>>& routes) const;
  Result<std::vector<std::string>> Execute(std::span<const StagedTask> tasks,
                                           const TaskPlace& place);
  /// Checks that it is one of this plan's, and adds its costs to `total`.
  Result<TaskResult> Unpack(std::string_view message, JobResult& total) const;
  Result<std::optional<Proposal>> Propose(const table::Snapshot& head, table::History& history,
                                          std::span<const Receipt> receipts,
                                          JobResult result) const;
  Status CheckKeysUnchanged(const table::Snapshot& head) const;
  void DeleteFiles() const;

  const Staged::Ptr job_;
  const Spec& spec_;
  const table::Snapshot planned_;
  /// Of its folder below the job's data directory.
  const std::string name_;
  const Meter meter_;
  std::vector<StagedTask> tasks_;
  TaskSet packed_;
  Progress progress_;
  /// What is known before its tasks run.
  JobResult result_;
  /// Once it has committed or been refused.
  std::optional<Result<Outcome>> end_;
};

}  // namespace pennon::job
