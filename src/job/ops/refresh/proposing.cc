// `RefreshOperation`: what it commits.

#include <arrow/record_batch.h>

#include "base/memory.h"
#include "job/ops/refresh/operation.h"
#include "job/ops/transform/error_keys.h"
#include "job/output/column_commit.h"
#include "table/commit/commit_note.h"
#include "table/computed/declare.h"

namespace pennon::job {
namespace {

/// Whether the receipt has a value for each live row that was chosen.
Result<bool> Covers(const Receipt& receipt, const Choice& choice, const table::Storage& storage,
                    const table::FragmentEntry& entry) {
  const RowSet missing = choice.rows.Minus(receipt.changed.value_or(RowSet()));
  if (missing.empty()) return true;
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(storage, fragment));
  return missing.Minus(*deleted).empty();
}

Result<JobResult> SumOf(JobResult sum, JobResult more) {
  // The rows that have failed were written too, to mark them.
  sum.rows_updated += more.rows_updated - std::ssize(more.errors);
  sum.rows_moved += more.rows_moved;
  sum.fragments_written += more.fragments_written;
  for (const auto& [index, fragments] : more.indices_pruned) sum.indices_pruned[index] += fragments;
  std::ranges::move(more.errors, std::back_inserter(sum.errors));
  if (!sum.error_keys || !more.error_keys) {
    sum.error_keys = std::move(more.error_keys);
  } else if (more.error_keys->num_rows() > 0) {
    ARROW_ASSIGN_OR_RAISE(
        sum.error_keys, arrow::ConcatenateRecordBatches({sum.error_keys, more.error_keys}, Pool()));
  }
  return sum;
}

Status FailedOnEveryRow(std::string_view first_failure) {
  return Status::Invalid("the transform failed on every row, on the first with ", first_failure);
}

}  // namespace

Result<Proposal> RefreshOperation::ProposeDeclaration(const JobState& state) const {
  Proposal proposal{.more_follows = true};
  if (state.midway) return proposal;
  if (!spec_.targets.empty()) {
    ARROW_ASSIGN_OR_RAISE(proposal.change,
                          table::Declare(state.head, keeper_.bound().definition, spec_.targets));
    return proposal;
  }
  if (first_failure_.empty()) {
    return Status::Invalid(
        "no row is computed, so its columns have no type; give an output_schema");
  }
  return FailedOnEveryRow(first_failure_);
}

// Once a rule has given values, a few new rows that all fail are no evidence against it. Nor are
// the null rows among accepted values.
bool RefreshOperation::DistrustsTransform() const {
  if (tally_.transform_works() || settings_.wishes.keep_values) return false;
  return settings_.wishes.force || keeper_.bound().definition.proof() == nullptr;
}

Result<std::vector<Receipt*>> RefreshOperation::Gather(
    const JobState& state, std::map<int64_t, table::Seals::Seal>& fresh) {
  std::vector<Receipt*> receipts;
  effects_.clear();
  for (const table::FragmentEntry& entry : state.head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const Work* work, WorkFor(entry));
    if (work == nullptr || work->finished || !work->choice) continue;
    const Choice& choice = *work->choice;
    Effect effect = Effect::kFinishes;
    bool has_exceptions = choice.has_exceptions;
    if (choice.adopted > 0 || !choice.rows.empty()) {
      ARROW_ASSIGN_OR_RAISE(Receipt * receipt,
                            state.outputs.Completing(state.head.storage(), entry, bound_.watched));
      if (receipt == nullptr) continue;
      // Only the checkpoint tells which rows a forced run has done, and it cannot follow them.
      if (state.midway && settings_.wishes.force && receipt->moves) continue;
      if (!receipt->failures.empty() && !tally_.transform_works()) {
        if (state.midway) continue;
        if (DistrustsTransform()) return FailedOnEveryRow(receipt->failures[0].message);
      }
      ARROW_ASSIGN_OR_RAISE(const bool covers,
                            Covers(*receipt, choice, state.head.storage(), entry));
      if (!covers) effect = choice.adopted > 0 ? Effect::kAdopts : Effect::kFallsShort;
      has_exceptions = has_exceptions || !receipt->failures.empty();
      receipts.push_back(receipt);
    }
    effects_[entry.id()] = effect;
    if (effect == Effect::kFinishes && choice.left == 0) fresh[entry.id()] = {has_exceptions};
  }
  return receipts;
}

Result<bool> RefreshOperation::AddUp(const JobState& state, Proposal& proposal) {
  JobResult& result = proposal.result;
  ARROW_ASSIGN_OR_RAISE(result.error_keys, ReadErrorKeys(state.head, result.errors));
  for (RowError& error : result.errors) {
    error.row_address = state.mover->AddressAfter(error.row_address);
  }
  ARROW_ASSIGN_OR_RAISE(result, SumOf(committed_, std::move(result)));
  proposed_ = result;
  if (const int64_t failed = std::ssize(result.errors);
      failed > spec_.max_errors.value_or(failed)) {
    return Status::Invalid(failed, " rows have failed, more than max_errors allows");
  }
  proposal.more_follows = state.midway;
  if (state.midway) return false;

  bool settled = true;
  const bool may_go_on = rounds_ <= settings_.conflict_retries;
  for (const auto& [id, effect] : effects_) {
    settled = settled && effect == Effect::kFinishes;
    proposal.more_follows |=
        effect == Effect::kAdopts || (effect == Effect::kFallsShort && may_go_on);
  }
  ARROW_ASSIGN_OR_RAISE(const auto unplanned, Unplanned(state.head));
  for (const table::FragmentEntry& entry : unplanned) {
    settled = settled && state.history.IsAppended(entry.id());
    proposal.more_follows |= may_go_on && !state.history.IsAppended(entry.id());
    ARROW_ASSIGN_OR_RAISE(const int64_t rows, table::CountLiveRows(state.head.storage(), entry));
    result.rows_pending += rows;
  }
  for (const auto& [id, work] : work_)
    result.rows_pending += work.choice ? work.choice->waiting : 0;
  // The rows that a trial leaves are not owed.
  if (settings_.limit < INT64_MAX) result.rows_pending = 0;
  return settled;
}

Result<Proposal> RefreshOperation::Apply(const JobState& state) {
  if (spec_.kind == Kind::kAdd) return ProposeDeclaration(state);
  std::map<int64_t, table::Seals::Seal> fresh;
  std::unique_lock lock(mutex_);
  ARROW_ASSIGN_OR_RAISE(const std::vector<Receipt*> receipts, Gather(state, fresh));
  const Wishes& wishes = settings_.wishes;
  const bool works = tally_.transform_works() || wishes.keep_values || wishes.accepts_code;
  was_midway_ = state.midway;
  lock.unlock();

  ARROW_ASSIGN_OR_RAISE(Proposal proposal, ProposeColumns(spec_, folder_, state, receipts));
  for (const auto& [fragment, source_ids] : state.mover->moved()) {
    fresh[fragment.id] = {.has_exceptions = !proposal.result.errors.empty()};
  }
  table::CommitNote note = settings_.note;
  // A new version that gives the same values still counts as their maker.
  if (proposal.result.rows_updated > 0) note.columns = keeper_.bound().definition.columns;
  lock.lock();
  ARROW_ASSIGN_OR_RAISE(const bool settled, AddUp(state, proposal));
  lock.unlock();
  ARROW_RETURN_NOT_OK(keeper_.Record(state.head, fresh, state.mover->moved(),
                                     {.works = works, .settled = settled}, proposal.change));
  if (proposal.change) proposal.change->properties = note.ToProperties();
  return proposal;
}

Status RefreshOperation::NoteDeclaration(const table::Snapshot& head, OutputSet& outputs) {
  spec_.kind = Kind::kUpdate;
  spec_.schema = {head.schema().fields};
  spec_.targets = keeper_.bound().targets();
  ARROW_RETURN_NOT_OK(SetUpdateMode(settings_.update_mode, head.schema(), spec_));
  std::map<int64_t, Work> standing;
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(Work * work, WorkFor(entry));
    if (work != nullptr) standing[entry.id()] = std::move(*work);
    ARROW_ASSIGN_OR_RAISE(const auto pieces,
                          outputs.Standing(head.storage(), entry, bound_.watched));
    for (Receipt* piece : pieces) {
      // Its failed rows could get no stamps.
      if (!piece->file) piece->ReopenFailures();
    }
  }
  ARROW_ASSIGN_OR_RAISE(bound_, BoundSpec::Make(spec_));
  Bind();
  for (auto& [id, work] : standing) {
    ARROW_ASSIGN_OR_RAISE(work.state, StateOf(*head.manifest().FindFragment(id)));
    work_[id] = std::move(work);
  }
  return Status::OK();
}

Status RefreshOperation::NoteCommit(const table::Snapshot& before, const table::Snapshot& head,
                                    OutputSet& outputs) {
  if (head.version() > before.version()) ARROW_RETURN_NOT_OK(keeper_.NoteCommit(head));
  const std::lock_guard lock(mutex_);
  if (spec_.kind == Kind::kAdd) {
    return head.version() > before.version() ? NoteDeclaration(head, outputs) : Status::OK();
  }
  committed_ = proposed_;
  round_is_over_ = round_is_over_ || !was_midway_;
  for (const auto& [id, effect] : std::exchange(effects_, {})) {
    outputs.Void(id);
    const table::FragmentEntry* entry = head.manifest().FindFragment(id);
    Work& work = work_[id];
    work.finished = effect != Effect::kAdopts;
    work.choice->adopted = 0;
    if (work.finished) work.choice->rows = work.choice->cleared = {};
    if (entry == nullptr || effect == Effect::kFallsShort) {
      work.state = 0;
    } else {
      ARROW_ASSIGN_OR_RAISE(work.state, StateOf(*entry));
    }
  }
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (entry.id() <= before.manifest().max_fragment_id) continue;
    work_[entry.id()].finished = true;
    ARROW_ASSIGN_OR_RAISE(work_[entry.id()].state, StateOf(entry));
  }
  return Status::OK();
}

}  // namespace pennon::job
