#pragma once

#include "job/ops/merge/merge_task.h"
#include "job/output/column_commit.h"
#include "job/state/job.h"

namespace pennon::job {

/// Gives the rows of a table the values in some parts. A round matches the parts' keys against one
/// version, if they have keys, and then aligns each fragment for which no receipt stands.
class MergeOperation final : public Operation {
 public:
  struct Settings {
    /// The most tasks at once on local threads.
    std::optional<int> concurrency;
    bool require_full_coverage = false;
    CommitHooks hooks;
    /// If set, a key must match at most one row outside these fragments, and is not looked for in
    /// them.
    std::optional<std::set<int64_t>> unique_outside;
    /// The rows of the one part, if they were not spilled.
    std::shared_ptr<HeldSource> held;
  };

  /// `job` must outlive it. `parts` are serialized, and may repeat.
  static Result<std::unique_ptr<MergeOperation>> Make(const Job& job,
                                                      std::span<const std::string> parts,
                                                      Settings settings);

  /// Whether the last step aligns fragments, and so is the last of its round.
  bool aligning() const { return aligning_; }

  table::FieldIds watched() const override { return watched_; }
  std::optional<uint64_t> source_hash() const override { return source_hash_; }
  Status Follow(const table::History& history, const StopCheck& stop) override;
  Result<Step> Plan(const JobState& state) override;
  Result<Output> Run(int64_t task, TaskContext& context) override;
  std::string Export(int64_t task) const override { return tasks_[task].Serialize(); }
  Status Accept(int64_t task, const Output& output) override;
  Result<Proposal> Apply(const JobState& state) override;

 private:
  /// What is known of the version that the current round began on.
  struct Round {
    table::Snapshot snapshot;
    /// The history's counts at that version.
    size_t relocations = 0;
    int64_t appended_rows = 0;
    int64_t moved_rows = 0;
    /// The fragments that get values, and with keys the rows of the source that matched any.
    std::vector<int64_t> fragments;
    int64_t matched = 0;
  };

  MergeOperation(const Job& job, Settings settings);

  Result<Step> BeginRound(const JobState& state);
  Result<Step> Redo(const JobState& state, std::string reason);
  Result<Step> PlanAlignment(const JobState& state, std::span<const job::Run> routed);
  Status CheckFragmentsExist(const JobState& state,
                             const std::map<int64_t, std::vector<SpillRange>>& routes) const;
  Step StepOf(std::vector<MergeTask> tasks);
  /// How many of `tasks_` the memory limit lets run at once.
  int MostAtOnce() const;
  /// Fills `standing_` and `rows_voided_`. Says why the round must be redone, if it must.
  Result<std::string> Review(const JobState& state);
  Result<bool> KeysChanged(const table::History& history) const;
  /// The live rows that the round found values for.
  int64_t RowsPlaced() const;

  const Spec& spec_;
  const table::JobFolder& folder_;
  const Settings settings_;
  const std::vector<file::Field> keys_;
  table::FieldIds watched_;
  table::EditTracker edits_;

  std::vector<job::Run> runs_;
  int64_t source_rows_ = 0;
  std::optional<uint64_t> source_hash_;

  std::optional<Round> round_;
  bool aligning_ = false;
  /// Set if a task of the last step found that a cleanup had removed files of the round's version.
  bool found_stale_ = false;
  std::vector<MergeTask> tasks_;
  std::vector<MergeDetails> results_;
  /// Set while they align: how many run at once on local threads.
  int aligners_ = 0;
  /// The live rows that were found values for, by their fragments.
  std::map<int64_t, int64_t> placed_;

  std::vector<Receipt*> standing_;
  int64_t rows_voided_ = 0;
  /// Set if it has given up on redoing work: why that would have been needed.
  std::string starved_;
};

}  // namespace pennon::job
