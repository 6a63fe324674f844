#include "job/committer.h"

#include <algorithm>

#include "file/blob/extents.h"
#include "file/fields_by_name.h"
#include "table/format/lancedb_columns.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::job {

Status CheckStillFits(const Spec& spec, std::span<const file::Field> read,
                      const table::Snapshot& head, table::History& history) {
  ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
  ARROW_RETURN_NOT_OK(history.CheckFields(read, spec.kind == Kind::kCast));
  if (spec.kind == Kind::kUpdate) {
    ARROW_RETURN_NOT_OK(history.CheckFields(spec.targets, true));
    ARROW_RETURN_NOT_OK(table::CheckLanceDbAllowsUpdate(head.schema(), spec.targets));
  }
  const file::FieldsByName taken(head.schema().fields);
  for (const file::Field& field : spec.targets) {
    if (spec.kind != Kind::kAdd || taken.Find(field.name) == nullptr) continue;
    return CommitConflict("another writer added a column named '", field.name, "'");
  }
  if (head.manifest().file_version != spec.file_version ||
      head.manifest().stable_row_ids() != spec.stable_row_ids) {
    return CommitConflict("another writer changed how the table is stored");
  }
  return Status::OK();
}

Committer::Committer(const table::Snapshot& planned, const Spec& spec, const BoundSpec& bound,
                     Settings settings)
    : spec_(spec),
      bound_(bound),
      settings_(std::move(settings)),
      snapshot_(planned),
      history_(planned),
      ledger_(bound.watched),
      publisher_(spec, settings_.folder, settings_.replace) {}

Status Committer::Resume(const table::Snapshot& later) {
  // A cleanup has removed the version that the job began on.
  if (snapshot_.version() > settings_.folder->record().version)
    ARROW_RETURN_NOT_OK(history_.IncludeStart());
  ARROW_RETURN_NOT_OK(AdvanceTo(later));
  history_.ForgetAppends();
  snapshot_ = later;
  return Status::OK();
}

Status Committer::AdvanceTo(const table::Snapshot& head) {
  ARROW_RETURN_NOT_OK(CheckStillFits(spec_, bound_.read, head, history_));
  const bool sees_addresses =
      bound_.inputs.needs_addresses() || (bound_.inputs.needs_row_ids() && !spec_.stable_row_ids);
  // SQL and casts cost less than the proof that their inputs are the same.
  if (bound_.computation || spec_.kind == Kind::kCast || sees_addresses) return Status::OK();
  for (; compactions_followed_ < history_.compactions().size(); ++compactions_followed_) {
    ARROW_RETURN_NOT_OK(
        ledger_.Follow(head.storage(), history_.compactions()[compactions_followed_]));
  }
  return Status::OK();
}

Result<std::vector<FragmentTask>> Committer::Tasks() { return Review(snapshot_); }

Result<std::vector<FragmentTask>> Committer::Review(const table::Snapshot& head) {
  complete_.clear();
  appended_.clear();
  std::vector<FragmentTask> tasks;
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (history_.IsAppended(entry.id()) && !ledger_.Knows(entry.id()) &&
        !spec_.needs_every_fragment()) {
      appended_.push_back(entry);
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const Receipt* receipt,
                          ledger_.Review(head.storage(), entry, settings_.rows_per_task, tasks));
    if (receipt != nullptr) complete_.push_back(receipt);
  }
  return tasks;
}

Result<std::optional<JobResult>> Committer::TryCommit(const JobResult& costs,
                                                      const StopCheck& stop) {
  if (!settings_.folder) ARROW_RETURN_NOT_OK(ForgetLostFiles());
  return publisher_.TryCommit(
      snapshot_, [&](const table::Snapshot& head) { return Propose(head, costs); }, stop);
}

Result<std::optional<Proposal>> Committer::Propose(const table::Snapshot& head,
                                                   const JobResult& costs) {
  ARROW_RETURN_NOT_OK(AdvanceTo(head));
  ARROW_ASSIGN_OR_RAISE(const auto tasks, Review(head));
  if (!tasks.empty()) return std::nullopt;
  if (!settings_.folder) {
    const std::set<const Receipt*> needed(complete_.begin(), complete_.end());
    ARROW_RETURN_NOT_OK(Discard([&](const Receipt& each) { return !needed.contains(&each); }));
  }
  int64_t failed = 0;
  for (const Receipt* receipt : complete_) failed += std::ssize(receipt->failures);
  if (failed > spec_.max_errors.value_or(failed)) {
    return Status::Invalid(failed,
                           " rows have failed in all runs of the job, more than max_errors allows");
  }
  Proposal proposal{complete_, costs};
  ARROW_ASSIGN_OR_RAISE(proposal.result.rows_pending, CountPending(head));
  return proposal;
}

Status Committer::ForgetLostFiles() {
  ARROW_ASSIGN_OR_RAISE(const auto missing, files().FindMissing());
  if (missing.empty()) return Status::OK();
  for (const io::Location& lost : missing) files().Discard(lost);
  return Discard([&](const Receipt& receipt) {
    const auto place = snapshot_.storage().Resolve(receipt.file.value_or(table::DataFile()));
    return place.ok() && std::ranges::any_of(missing, [&](const io::Location& lost) {
             return lost.path.starts_with(file::SidecarFolder(*place).path);
           });
  });
}

Status Committer::Discard(const std::function<bool(const Receipt&)>& drop) {
  for (const table::DataFile& file : ledger_.Drop(drop)) {
    ARROW_RETURN_NOT_OK(table::DiscardDataFile(snapshot_.storage(), file, files()));
  }
  return Status::OK();
}

// Each fragment is counted once, so that a busy appender cannot keep the commit waiting.
Result<int64_t> Committer::CountPending(const table::Snapshot& head) {
  int64_t rows = 0;
  for (const table::FragmentEntry& entry : appended_) {
    if (!pending_.contains(entry.id())) {
      ARROW_ASSIGN_OR_RAISE(pending_[entry.id()], table::CountRows({.storage = head.storage(),
                                                                    .fragments = {entry},
                                                                    .filter = bound_.filter}));
    }
    rows += pending_[entry.id()];
  }
  return rows;
}

}  // namespace pennon::job
