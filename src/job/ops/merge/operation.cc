#include "job/ops/merge/operation.h"

#include <algorithm>

#include <arrow/util/string.h>

#include "base/task.h"
#include "file/blob/form.h"
#include "job/ops/merge/routing.h"
#include "job/output/column_commit.h"
#include "table/read/scan.h"

namespace pennon::job {

MergeOperation::MergeOperation(const Job& job, Settings settings)
    : spec_(job.spec),
      folder_(job.folder),
      settings_(std::move(settings)),
      keys_(KeyColumns(spec_)),
      watched_(SignedIds(spec_)),
      edits_(spec_.kind == Kind::kUpdate ? spec_.targets : std::vector<file::Field>(),
             spec_.memory().edit_tracking()) {}

Result<std::unique_ptr<MergeOperation>> MergeOperation::Make(const Job& job,
                                                             std::span<const std::string> parts,
                                                             Settings settings) {
  std::unique_ptr<MergeOperation> merge(new MergeOperation(job, std::move(settings)));
  std::set<std::string> names;
  for (const std::string& message : parts) {
    ARROW_ASSIGN_OR_RAISE(Part part, Part::Parse(message));
    if (part.nonce != job.folder.record().nonce) return Status::Invalid("a part is another job's");
    if (!names.insert(part.name).second) continue;
    merge->source_rows_ += part.rows;
    merge->source_hash_ = merge->source_hash_.value_or(0) + part.hash;
    std::ranges::move(part.runs, std::back_inserter(merge->runs_));
  }
  return merge;
}

Status MergeOperation::Follow(const table::History& history, const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, keys_, history));
  return edits_.Follow(history, stop);
}

Result<Step> MergeOperation::Plan(const JobState& state) {
  if (!round_) return BeginRound(state);
  if (std::exchange(found_stale_, false)) {
    std::string reason = "other writers replaced and cleaned up files that the merge was reading";
    if (state.patience != Patience::kRedo) return OutOfRounds(reason);
    return Redo(state, std::move(reason));
  }
  if (!aligning_ && settings_.held) {
    round_->matched = settings_.held->CountMatched();
    return PlanAlignment(state, {});
  }
  if (!aligning_ && tasks_[0].mode != MergeTask::Mode::kRoute) {
    ARROW_ASSIGN_OR_RAISE(auto tasks, PlanAfter(tasks_, results_, runs_));
    return tasks.empty() ? PlanAlignment(state, {}) : StepOf(std::move(tasks));
  }
  if (!aligning_) {
    std::vector<job::Run> routed;
    for (MergeDetails& result : results_) {
      std::ranges::move(result.runs, std::back_inserter(routed));
      round_->matched += result.matched;
    }
    return PlanAlignment(state, routed);
  }
  ARROW_ASSIGN_OR_RAISE(starved_, Review(state));
  if (starved_.empty()) return Step();
  if (state.patience != Patience::kRedo) {
    if (spec_.needs_every_row() || settings_.require_full_coverage) return OutOfRounds(starved_);
    return Step();
  }
  return Redo(state, std::exchange(starved_, ""));
}

Result<Step> MergeOperation::Redo(const JobState& state, std::string reason) {
  ARROW_ASSIGN_OR_RAISE(Step step, BeginRound(state));
  step.redo_reason = std::move(reason);
  return step;
}

Result<Step> MergeOperation::BeginRound(const JobState& state) {
  round_ = {state.head, state.history.relocations().size(), state.history.appended_rows(),
            state.history.moved_rows()};
  aligning_ = false;
  if (spec_.join != Join::kKey || (runs_.empty() && !settings_.held))
    return PlanAlignment(state, runs_);
  std::vector<table::FragmentEntry> fragments = state.head.manifest().fragments;
  std::erase_if(fragments, [&](const table::FragmentEntry& entry) {
    return settings_.unique_outside && settings_.unique_outside->contains(entry.id());
  });
  if (!settings_.held) return StepOf(PlanMatching(spec_, runs_, fragments));
  constexpr int64_t kRowsForATask = 1 << 17;
  settings_.held->Forget();
  return StepOf(OverFragments({MergeTask::Mode::kMatch}, kRowsForATask, fragments));
}

Result<Step> MergeOperation::PlanAlignment(const JobState& state,
                                           std::span<const job::Run> routed) {
  std::map<int64_t, std::vector<SpillRange>> routes;
  for (const job::Run& run : routed) AddSections(run.index, routes, run.values);
  if (spec_.join != Join::kKey) ARROW_RETURN_NOT_OK(CheckFragmentsExist(state, routes));
  aligning_ = true;
  std::vector<MergeTask> tasks;
  Progress progress;
  for (const table::FragmentEntry& entry : round_->snapshot.manifest().fragments) {
    const bool matched =
        settings_.held ? settings_.held->HasMatchIn(entry.id()) : routes.contains(entry.id());
    if (!matched && !spec_.needs_every_row()) continue;
    round_->fragments.push_back(entry.id());
    ARROW_ASSIGN_OR_RAISE(const Receipt* done,
                          state.outputs.Completing(state.head.storage(), entry, watched_));
    if (done != nullptr) continue;
    tasks.push_back({.source = {std::move(routes[entry.id()])},
                     .table = {.fragments = {entry}},
                     .edits = edits_.Of(entry.id())});
    progress.rows_total += entry.physical_rows();
    ++progress.fragments_total;
  }
  if (tasks.empty()) return Plan(state);
  Step step = StepOf(std::move(tasks));
  step.progress = progress;
  return step;
}

Status MergeOperation::CheckFragmentsExist(
    const JobState& state, const std::map<int64_t, std::vector<SpillRange>>& routes) const {
  const table::Snapshot& start = state.history.start();
  for (const auto& [id, ranges] : routes) {
    if (state.head.manifest().FindFragment(id) != nullptr) continue;
    const bool at_start = start.manifest().FindFragment(id) != nullptr;
    const bool before_the_log = start.version() > folder_.record().version && !at_start &&
                                id <= start.manifest().max_fragment_id;
    if (state.history.MayBeCompacted(id) || before_the_log) {
      return CommitConflict("another writer compacted fragment ", id,
                            ", so the source's addresses no longer say which rows they mean");
    }
    if (at_start) continue;
    return Status::Invalid("the source has an address in fragment ", id, ", which the table lacks");
  }
  return Status::OK();
}

Step MergeOperation::StepOf(std::vector<MergeTask> tasks) {
  constexpr auto kPurposes = std::to_array<std::string_view>(
      {"spill keys", "match keys", "sort the source's values", "align fragments"});
  tasks_ = std::move(tasks);
  results_.assign(tasks_.size(), {});
  const int wanted =
      settings_.concurrency.value_or(folder_.table().remote() ? INT32_MAX : std::max(Cores(), 2));
  const int width = static_cast<int>(std::min<int64_t>({wanted, MostAtOnce(), std::ssize(tasks_)}));
  aligners_ = aligning_ ? width : 0;
  return {.tasks = std::ssize(tasks_),
          .purpose = kPurposes[static_cast<size_t>(tasks_[0].mode)],
          .width = width};
}

int MergeOperation::MostAtOnce() const {
  const MemoryBudget memory = spec_.memory();
  // Against a held source, matching only reads keys, and so needs a small part of a task's memory.
  if (!aligning_) return memory.merge_tasks() * (settings_.held ? 2 : 1);
  // A writer of blobs has several files open, whose sizes are not known beforehand.
  if (!folder_.table().remote() || std::ranges::any_of(spec_.targets, file::HasBlobs))
    return memory.merge_tasks();
  int64_t row_bytes = settings_.held ? settings_.held->row_bytes() : 0;
  for (const job::Run& run : runs_) {
    row_bytes =
        std::max(row_bytes, CeilDiv(run.values.file.size, std::max<int64_t>(run.values.rows, 1)));
  }
  int64_t rows = 0;
  for (const MergeTask& task : tasks_)
    rows = std::max(rows, task.table.fragments[0].physical_rows());
  return memory.remote_merge_tasks(rows * row_bytes);
}

Result<Output> MergeOperation::Run(int64_t task, TaskContext& context) {
  return tasks_[task].Execute(context, settings_.held.get(), aligners_);
}

Status MergeOperation::Accept(int64_t task, const Output& output) {
  ARROW_ASSIGN_OR_RAISE(results_[task], MergeDetails::Parse(output.details));
  found_stale_ = found_stale_ || output.found_stale;
  if (aligning_) placed_[tasks_[task].table.fragments[0].id()] = results_[task].matched;
  return Status::OK();
}

Result<bool> MergeOperation::KeysChanged(const table::History& history) const {
  const table::FieldIds ids = table::IdsOf(keys_);
  for (const auto& relocation : std::span(history.relocations()).subspan(round_->relocations)) {
    if (relocation.kind != table::Relocation::Kind::kColumnRewrite) continue;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment before, relocation.before[0].Parse());
    ARROW_ASSIGN_OR_RAISE(const table::Fragment after, relocation.after[0].Parse());
    if (before.Signature(ids) != after.Signature(ids)) return true;
  }
  return false;
}

Result<std::string> MergeOperation::Review(const JobState& state) {
  const table::Manifest& head = state.head.manifest();
  std::string reason;
  standing_.clear();
  rows_voided_ = 0;
  for (const int64_t id : round_->fragments) {
    const table::FragmentEntry* entry = head.FindFragment(id);
    if (entry == nullptr && !state.history.MayBeCompacted(id)) continue;
    ARROW_ASSIGN_OR_RAISE(
        Receipt * receipt,
        entry ? state.outputs.Completing(state.head.storage(), *entry, watched_) : nullptr);
    if (receipt != nullptr) {
      standing_.push_back(receipt);
      continue;
    }
    rows_voided_ += placed_[id];
    reason = entry ? "changed the job's columns in fragment " : "compacted fragment ";
    reason += std::to_string(id);
  }
  ARROW_ASSIGN_OR_RAISE(const bool keys_changed, KeysChanged(state.history));
  if (keys_changed) reason = "changed keys";
  if (spec_.join == Join::kKey && state.history.moved_rows() > round_->moved_rows)
    reason = "moved rows";
  if (reason.empty() && spec_.needs_every_row() && standing_.size() < head.fragments.size()) {
    reason = "added rows, though the new columns are not all nullable,";
  }
  return reason.empty() ? reason : "another writer " + reason + " since the alignment was planned";
}

int64_t MergeOperation::RowsPlaced() const {
  int64_t rows = 0;
  for (const int64_t id : round_->fragments) rows += placed_.at(id);
  return rows;
}

Result<Proposal> MergeOperation::Apply(const JobState& state) {
  const int64_t placed = RowsPlaced();
  if (settings_.unique_outside && spec_.join == Join::kKey && placed > round_->matched) {
    return Status::Invalid("the table has a key more than once");
  }
  if (settings_.require_full_coverage) {
    const table::Snapshot& planned = round_->snapshot;
    ARROW_ASSIGN_OR_RAISE(const int64_t live,
                          table::CountRows({planned.storage(), planned.manifest().fragments}));
    if (placed < live) {
      return Status::Invalid("the source covers ", placed, " of the table's ", live,
                             " rows, and require_full_coverage is set");
    }
  }
  ARROW_ASSIGN_OR_RAISE(Proposal proposal,
                        ProposeColumns(spec_, folder_, state, standing_, settings_.hooks));
  JobResult& result = proposal.result;
  // The end of a staged job would remove its parts, with none of their values used.
  if (result.rows_updated == 0 && !starved_.empty()) return OutOfRounds(starved_);
  if (result.rows_updated == 0 && result.rows_pending > 0) {
    return CommitConflict("it cannot be told whether other writers edited any of the ",
                          result.rows_pending, " rows that match since version ",
                          folder_.record().version,
                          ". To overwrite them all the same, give the job a later read_version");
  }
  const bool by_key = spec_.join == Join::kKey;
  result.rows_unmatched = source_rows_ - (by_key ? round_->matched : placed);
  result.rows_pending += rows_voided_ + state.history.appended_rows() + state.history.moved_rows() -
                         (by_key ? round_->appended_rows + round_->moved_rows : 0);
  return proposal;
}

}  // namespace pennon::job
