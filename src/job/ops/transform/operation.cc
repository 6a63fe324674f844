#include "job/ops/transform/operation.h"

#include <algorithm>

#include <arrow/util/string.h>

#include "job/ops/transform/error_keys.h"
#include "job/output/column_commit.h"
#include "job/state/checkpoint.h"
#include "table/read/scan.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

/// A transform that reads a target is redone on top of an edit. Any other target keeps the edit. So
/// does one that it writes a part of, unless it reads all of it.
std::vector<file::Field> UnreadTargets(const Spec& spec, const BoundSpec& bound) {
  std::vector<file::Field> unread;
  const table::FieldIds read = table::IdsOf(bound.inputs.fields());
  for (const file::Field& target : spec.targets) {
    const bool is_read = spec.given_columns.empty()
                             ? read.contains(target.id)
                             : std::ranges::includes(read, table::IdsOf({&target, 1}));
    if (spec.kind == Kind::kUpdate && !is_read) unread.push_back(target);
  }
  return unread;
}

}  // namespace

TransformOperation::TransformOperation(Job& job, const BoundSpec& bound, Settings settings)
    : spec_(job.spec),
      folder_(job.folder),
      bound_(bound),
      settings_(std::move(settings)),
      runner_(bound, {.threads = settings_.threads,
                      .taken = spec_.targets.empty() ? job.head.schema() : file::Schema(),
                      .shares_types = folder_.named()}),
      target_edits_(UnreadTargets(spec_, bound), spec_.memory().edit_tracking(),
                    table::EditTracker::AppendedRows::kDoubtful),
      input_edits_(settings_.pinned ? bound.read : std::vector<file::Field>(),
                   spec_.memory().edit_tracking()),
      carry_(table::IdsOf(bound.inputs.fields()), bound.watched) {}

Status TransformOperation::Follow(const table::History& history, const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, bound_.read, history));
  ARROW_RETURN_NOT_OK(target_edits_.Follow(history, stop));
  ARROW_RETURN_NOT_OK(input_edits_.Follow(history, stop));
  if (!settings_.pinned) return Status::OK();
  for (const table::FragmentEntry& entry : history.head().manifest().fragments) {
    const table::Edits edits = input_edits_.Of(entry.id());
    if (history.IsAppended(entry.id()) || edits.Marked().empty()) continue;
    const auto changed = std::ranges::find_if(bound_.read, [&](const file::Field& column) {
      return !edits.edited.at(column.id).empty();
    });
    return CommitConflict(
        "the job was to read version ", folder_.record().version, ", but since then ",
        changed == bound_.read.end() ? "rows were moved or inserted whose inputs may differ"
                                     : "the input '" + changed->name + "' was changed",
        ". Leave out read_version to compute from the latest values; or to bring old values back, "
        "read them from that version and merge them");
  }
  return Status::OK();
}

Status TransformOperation::LearnTargets(const table::Snapshot& head) {
  if (!spec_.targets.empty()) return Status::OK();
  if (mode_ == FragmentTask::Mode::kFirstBatch) {
    ARROW_ASSIGN_OR_RAISE(spec_.targets, ReadTargets(folder_));
    return table::CheckNamesAreFree(head.schema(), spec_.targets);
  }
  if (const ResultColumns* inferred = runner_.columns(spec_)) spec_.targets = inferred->fields();
  return Status::OK();
}

Carry::Reach TransformOperation::ReachOfCarrying() const {
  // SQL and casts cost less than the proof that their inputs are the same.
  if (bound_.computation || spec_.kind == Kind::kCast) return Carry::Reach::kRepacks;
  const std::set<table::RowNumber>& numbers = bound_.inputs.numbers();
  const bool sees_addresses = numbers.contains(table::RowNumber::kAddress) ||
                              (numbers.contains(table::RowNumber::kId) && !spec_.stable_row_ids);
  return sees_addresses ? Carry::Reach::kColumnRewrites : Carry::Reach::kCompactions;
}

Result<TransformOperation::Remaining> TransformOperation::Review(const JobState& state) {
  complete_.clear();
  unfinished_.clear();
  Remaining remaining;
  for (const table::FragmentEntry& entry : state.head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const auto standing,
                          state.outputs.Standing(state.head.storage(), entry, bound_.watched));
    for (const Receipt* each : standing) tally_.NoteValues(*each);
    const auto whole =
        std::ranges::find_if(standing, [&](const Receipt* each) { return each->Completes(entry); });
    if (whole != standing.end()) {
      complete_.push_back(*whole);
      continue;
    }
    unfinished_.push_back(entry);
    if (state.history.IsAppended(entry.id()) && !state.outputs.HasReceiptFor(entry.id()) &&
        !spec_.needs_every_row()) {
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto carried, carry_.RangesOf(entry));
    const bool may_move_rows = bound_.filter && spec_.update_mode != UpdateMode::kColumns;
    ARROW_ASSIGN_OR_RAISE(const int64_t most_rows,
                          settings_.task_size.MostRows(entry, !may_move_rows));
    for (FragmentTask& task : RemainingTasks(entry, standing, most_rows)) {
      if (task.mode == FragmentTask::Mode::kJoin) {
        remaining.join.push_back(std::move(task));
        continue;
      }
      task.edits = target_edits_.Of(entry.id());
      ClipRanges(carried, task.rows, 0, task.carried);
      if (state.patience == Patience::kSalvage && !(carried.empty() && standing.empty())) {
        remaining.salvage.push_back(task);
      }
      remaining.compute.push_back(std::move(task));
    }
  }
  return remaining;
}

Result<Step> TransformOperation::Plan(const JobState& state) {
  using Mode = FragmentTask::Mode;
  ARROW_RETURN_NOT_OK(LearnTargets(state.head));
  ARROW_RETURN_NOT_OK(carry_.CatchUp(state.history, state.outputs, ReachOfCarrying()));
  ARROW_ASSIGN_OR_RAISE(Remaining remaining, Review(state));
  if (!mode_) return BeginRound(state.head, std::move(remaining), "");
  const bool preparing = mode_ == Mode::kProbe || mode_ == Mode::kFirstBatch;
  if (preparing || remaining.compute.empty()) return NextInRound(std::move(remaining));

  std::string reason = arrow::internal::JoinToString(
      "other writers changed or added ", CountFragments(remaining.compute),
      " fragments that the job needs, among them fragment ", remaining.compute[0].fragment.id());
  if (state.patience == Patience::kRedo)
    return BeginRound(state.head, std::move(remaining), reason);
  if (spec_.needs_every_row()) return OutOfRounds(reason);
  starved_ = reason;
  if (remaining.salvage.empty()) return StepOf(Mode::kJoin, std::move(remaining.join));
  const Progress progress = ProgressOf(remaining.salvage);
  Step step = StepOf(Mode::kSalvage, std::move(remaining.salvage));
  step.progress = progress;
  step.redo_reason = std::move(reason);
  return step;
}

Step TransformOperation::BeginRound(const table::Snapshot& head, Remaining remaining,
                                    std::string redo_reason) {
  Progress progress = ProgressOf(remaining.compute);
  if (!mode_) {
    // What a checkpoint holds shows as done.
    const int64_t rows_left = std::exchange(progress.rows_total, head.manifest().physical_rows());
    progress.rows_scanned = progress.rows_total - rows_left;
    const int64_t fragments_left = progress.fragments_total + std::ssize(remaining.join);
    progress.fragments_total = std::ssize(head.manifest().fragments);
    progress.fragments_done = progress.fragments_total - fragments_left;
  }
  // A row that fails again, in the place that it was moved to, counts once.
  tally_.ForgetFailures();
  for (const Receipt* receipt : complete_) tally_.NoteFailures(*receipt);
  const bool probes = settings_.elsewhere && bound_.filter && !bound_.computation;
  mode_ = FragmentTask::Mode::kCompute;
  Step step = probes && !remaining.compute.empty()
                  ? StepOf(FragmentTask::Mode::kProbe, std::move(remaining.compute))
                  : NextInRound(std::move(remaining));
  step.progress = progress;
  step.redo_reason = std::move(redo_reason);
  return step;
}

Step TransformOperation::NextInRound(Remaining remaining) {
  using Mode = FragmentTask::Mode;
  if (remaining.compute.empty()) return StepOf(Mode::kJoin, std::move(remaining.join));
  if (spec_.dry_run) return StepOf(Mode::kCount, std::move(remaining.compute));
  if (!settings_.elsewhere || !spec_.targets.empty()) {
    return StepOf(Mode::kCompute, std::move(remaining.compute));
  }
  remaining.compute.resize(1);
  return StepOf(Mode::kFirstBatch, std::move(remaining.compute));
}

Step TransformOperation::StepOf(FragmentTask::Mode mode, std::vector<FragmentTask> tasks) {
  mode_ = mode;
  Step step = tasks_.Assign(mode, std::move(tasks));
  step.width = settings_.threads;
  step.rows_failed = tally_.rows_failed();
  step.transform_works = tally_.transform_works();
  return step;
}

Result<Output> TransformOperation::Run(int64_t /*task*/, TaskContext& context) {
  return tasks_.Run(runner_, context);
}

std::string TransformOperation::Export(int64_t task) const { return tasks_.Export(task); }

Status TransformOperation::Accept(int64_t task, const Output& output) {
  return tally_.Accept(task, output);
}

Result<Proposal> TransformOperation::Apply(const JobState& state) {
  const auto has_values = [](const Receipt* receipt) { return receipt->rows_updated > 0; };
  if (!starved_.empty() && std::ranges::none_of(complete_, has_values))
    return OutOfRounds(starved_);
  ARROW_ASSIGN_OR_RAISE(Proposal proposal, ProposeColumns(spec_, folder_, state, complete_,
                                                          {.cast = settings_.commit_cast}));
  if (const int64_t failed = std::ssize(proposal.result.errors);
      failed > spec_.max_errors.value_or(failed)) {
    return Status::Invalid(failed,
                           " rows have failed in all runs of the job, more than max_errors allows");
  }
  const auto& errors = proposal.result.errors;
  if (proposal.result.rows_updated == 0 && std::ssize(errors) >= kRowsOfABrokenTransform) {
    return BrokenTransform(errors[0].message);
  }
  if (proposal.result.rows_updated == 0 && !errors.empty() && !bound_.filter) {
    return Status::Invalid("the transform failed on every row, on the first with ",
                           errors[0].message);
  }
  ARROW_ASSIGN_OR_RAISE(proposal.result.error_keys, ReadErrorKeys(state.head, errors));
  if (proposal.result.rows_updated == 0 && proposal.result.rows_pending > 0) {
    return CommitConflict("it cannot be told whether other writers edited any of the ",
                          proposal.result.rows_pending, " rows that are left since version ",
                          folder_.record().version, ". To overwrite them all the same, ",
                          folder_.named() ? "abort the job and run it anew" : "run the job again");
  }
  // Each fragment is counted once, so that a busy appender cannot keep the commit waiting.
  for (const table::FragmentEntry& entry : unfinished_) {
    auto counted = matches_.find(entry.bytes());
    if (counted == matches_.end()) {
      ARROW_ASSIGN_OR_RAISE(const int64_t rows, table::CountRows({.storage = state.head.storage(),
                                                                  .fragments = {entry},
                                                                  .filter = bound_.filter}));
      counted = matches_.emplace(entry.bytes(), rows).first;
    }
    proposal.result.rows_pending += counted->second;
  }
  return proposal;
}

}  // namespace pennon::job
