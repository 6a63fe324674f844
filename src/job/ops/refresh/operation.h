#pragma once

#include <mutex>

#include "job/ops/refresh/choice.h"
#include "job/ops/refresh/definition_keeper.h"
#include "job/ops/transform/failure_tally.h"
#include "job/ops/transform/task_list.h"
#include "job/ops/transform/task_size.h"
#include "job/state/job.h"
#include "table/commit/commit_note.h"

namespace pennon::job {

/// Refreshes the columns of one definition. A round surveys the fragments that no seal vouches for,
/// and computes the rows that it chose. Finished fragments are committed with their seals as it
/// goes. Whatever other writers have changed meanwhile is left to another round.
///
/// New columns whose types are unknown get them from a first batch, and are then declared.
class RefreshOperation final : public Operation {
 public:
  struct Settings {
    Wishes wishes;
    /// The most rows to give to the transform.
    int64_t limit = INT64_MAX;
    /// Whether the caller has given the function. Without it, no row is computed.
    bool can_compute = true;
    /// The definitions that it needs, directly or not.
    std::vector<table::BoundDefinition> ancestors;
    UpdateMode update_mode = UpdateMode::kAuto;
    /// For its commits. It adds the columns.
    table::CommitNote note;
    int conflict_retries = 10;
    /// As for a `TransformOperation`.
    bool elsewhere = false;
    int threads = 1;
    TaskSize task_size;
  };

  /// The references must outlive it. It changes the spec and `bound` when it declares new columns.
  RefreshOperation(Job& job, BoundSpec& bound, DefinitionKeeper& keeper, Settings settings);

  /// The stale rows that it has left for want of the function.
  int64_t rows_uncomputable() const { return uncomputable_; }
  bool has_begun() const { return rounds_ > 0; }
  /// The sums over its commits.
  const JobResult& committed() const { return committed_; }

  table::FieldIds watched() const override { return bound_.watched; }
  Status Follow(const table::History& history, const StopCheck& stop) override;
  Result<Step> Plan(const JobState& state) override;
  Result<Output> Run(int64_t task, TaskContext& context) override;
  std::string Export(int64_t task) const override;
  Status Accept(int64_t task, const Output& output) override;
  Result<Proposal> Apply(const JobState& state) override;
  Status NoteCommit(const table::Snapshot& before, const table::Snapshot& head,
                    OutputSet& outputs) override;

 private:
  /// A fragment of this round, or one that an earlier round has finished.
  struct Work {
    /// Of the files that it holds for, by `StateOf`.
    uint64_t state = 0;
    std::optional<Choice> choice;
    /// Set once the limit has been applied to `choice`: the calls that it takes of that.
    std::optional<int64_t> allotted;
    bool finished = false;
  };

  /// What the last proposal does to a fragment.
  enum class Effect : uint8_t {
    kFinishes,
    /// It gets the stamps of accepted values, and its chosen rows come next.
    kAdopts,
    /// It gets what a checkpoint held, which is not all that was chosen.
    kFallsShort,
  };

  struct Tasks {
    std::vector<SurveyTask> survey;
    std::vector<FragmentTask> compute;
    std::vector<FragmentTask> join;
  };

  void Bind();
  Result<uint64_t> StateOf(const table::FragmentEntry& entry) const;
  /// Null unless the fragment is in the state that its work was planned for.
  Result<Work*> WorkFor(const table::FragmentEntry& entry);
  /// The fragments that may have stale rows, and that no round has taken on in this state.
  Result<std::vector<table::FragmentEntry>> Unplanned(const table::Snapshot& head);
  Status BeginRound(const JobState& state);
  Status PlanSurvey(const table::FragmentEntry& entry, Work& work, Tasks& tasks) const;
  void Allot(Work& work);
  Status PlanComputing(const JobState& state, const table::FragmentEntry& entry, Work& work,
                       Tasks& tasks);
  Step StepOf(Tasks tasks);
  Result<Proposal> ProposeDeclaration(const JobState& state) const;
  Status NoteDeclaration(const table::Snapshot& head, OutputSet& outputs);
  /// The receipts that can be committed. It notes their effects, and the seals that they earn.
  Result<std::vector<Receipt*>> Gather(const JobState& state,
                                       std::map<int64_t, table::Seals::Seal>& fresh);
  /// Whether rows that fail must not be committed as nulls, since the transform may be broken.
  bool DistrustsTransform() const;
  /// Makes the result that of the whole job, and decides whether more follows. Says whether the
  /// proposal ends the work on every fragment but those that were appended meanwhile.
  Result<bool> AddUp(const JobState& state, Proposal& proposal);

  Spec& spec_;
  const table::JobFolder& folder_;
  BoundSpec& bound_;
  DefinitionKeeper& keeper_;
  const Settings settings_;
  int64_t followed_version_ = 0;
  std::vector<int32_t> watched_ids_;
  const std::shared_ptr<Duplicates> duplicates_ = Duplicates::For(spec_);
  std::optional<TaskRunner> runner_;
  std::optional<Carry> carry_;

  /// The tasks of the last step are in one of these two.
  std::vector<SurveyTask> surveys_;
  TaskList tasks_;

  /// Guards all below while tasks run.
  std::mutex mutex_;
  std::map<int64_t, Work> work_;
  FailureTally tally_;
  int rounds_ = 0;
  bool round_is_over_ = true;
  std::string first_failure_;
  /// The calls that the limit still allows.
  int64_t allowance_;
  int64_t uncomputable_ = 0;
  /// With a limit, no more fragments are surveyed at once.
  size_t wave_ = 1;

  JobResult committed_;
  /// The same with the last proposal.
  JobResult proposed_;
  std::map<int64_t, Effect> effects_;
  bool was_midway_ = false;
};

/// Runs what the operation exported, in any process.
Result<Output> RunRefreshTask(std::string_view task, const BoundSpec& bound, TaskContext& context);

}  // namespace pennon::job
