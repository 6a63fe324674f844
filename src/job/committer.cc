#include "job/committer.h"

#include "file/blob/extents.h"
#include "table/commit/column_changes.h"
#include "table/read/scan.h"
#include "table/write/data_writer.h"

namespace pennon::job {

Committer::Committer(const table::Snapshot& planned, const Spec& spec, const BoundSpec& bound,
                     io::UncommittedFiles& files, Replace replace)
    : spec_(spec),
      bound_(bound),
      files_(files),
      replace_(std::move(replace)),
      snapshot_(planned),
      history_(planned) {
  for (const table::FragmentEntry& entry : planned.manifest().fragments) tasks_.push_back({entry});
}

void Committer::Accept(Receipt receipt) {
  const int64_t id = receipt.fragment_id;
  receipts_.emplace(id, std::move(receipt));
}

Result<bool> Committer::TryCommit(const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(ForgetLostFiles());
  const auto derive = [this](const table::Snapshot& head) { return Derive(head); };
  ARROW_ASSIGN_OR_RAISE(snapshot_, table::Commit(snapshot_, derive, files_, stop));
  result_.version = snapshot_.version();
  return tasks_.empty();
}

Status Committer::ForgetLostFiles() {
  ARROW_ASSIGN_OR_RAISE(const auto missing, files_.FindMissing());
  for (const io::Location& lost : missing) {
    files_.Discard(lost);
    for (auto& [id, receipt] : receipts_) {
      if (!receipt.file) continue;
      ARROW_ASSIGN_OR_RAISE(const io::Location place, snapshot_.storage().Resolve(*receipt.file));
      if (lost.path.starts_with(file::SidecarFolder(place).path)) receipt.signature.clear();
    }
  }
  return Status::OK();
}

Result<std::optional<table::Change>> Committer::Derive(const table::Snapshot& head) {
  ARROW_RETURN_NOT_OK(history_.AdvanceTo(head));
  ARROW_RETURN_NOT_OK(history_.CheckFields(bound_.read, spec_.kind == Kind::kCast));
  if (spec_.kind == Kind::kUpdate) ARROW_RETURN_NOT_OK(history_.CheckFields(spec_.targets, true));
  if (head.manifest().file_version != spec_.file_version ||
      head.manifest().stable_row_ids() != spec_.stable_row_ids) {
    return CommitConflict("another writer changed how the table is stored");
  }
  ARROW_RETURN_NOT_OK(Reconcile(head));
  if (!tasks_.empty()) return std::nullopt;

  std::vector<table::ColumnFile> files;
  for (const auto& [id, receipt] : receipts_) {
    if (receipt.file)
      files.push_back({id, &*receipt.file, receipt.changed ? &*receipt.changed : nullptr});
  }
  result_.fragments_written = std::ssize(files);
  if (spec_.kind == Kind::kUpdate) {
    if (files.empty()) return std::nullopt;
    return table::UpdateColumns(head, spec_.targets, files, result_.indices_pruned);
  }
  if (spec_.kind == Kind::kCast) return replace_(head, spec_.targets, files);
  if (spec_.targets.empty()) {
    return Status::Invalid(
        "no row matched, so the new columns have no type; give it in output_schema");
  }
  return table::MergeColumns(head, spec_.targets, files);
}

Status Committer::Reconcile(const table::Snapshot& head) {
  tasks_.clear();
  result_ = {};
  std::map<int64_t, Receipt> unseen = std::exchange(receipts_, {});
  std::vector<table::FragmentEntry> appended;
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (const auto receipt = unseen.find(entry.id()); receipt != unseen.end()) {
      ARROW_ASSIGN_OR_RAISE(const auto rows, Recount(receipt->second, head, entry));
      if (rows) {
        result_.rows_updated += *rows;
        receipts_.insert(unseen.extract(receipt));
        continue;
      }
    } else if (history_.IsAppended(entry.id()) && !spec_.needs_every_fragment()) {
      appended.push_back(entry);
      continue;
    }
    tasks_.push_back({entry});
  }
  for (const auto& [id, receipt] : unseen) {
    if (receipt.file)
      ARROW_RETURN_NOT_OK(table::DiscardDataFile(head.storage(), *receipt.file, files_));
  }
  return tasks_.empty() ? CountPending(head, std::move(appended)) : Status::OK();
}

Result<std::optional<int64_t>> Committer::Recount(const Receipt& receipt,
                                                  const table::Snapshot& head,
                                                  const table::FragmentEntry& entry) const {
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(head.storage(), entry));
  const int64_t deleted_since = fragment.physical_rows - live - receipt.deleted_rows;
  // Rows can come back only by a restore, and the file has filler in their place.
  if (fragment.Signature(bound_.watched) != receipt.signature || deleted_since < 0)
    return std::nullopt;
  if (deleted_since == 0 || !receipt.changed) return std::min(receipt.rows_updated, live);
  ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(head.storage(), fragment));
  return receipt.changed->Minus(*deleted).size();
}

// Each fragment is counted once, so that a busy appender cannot keep the commit waiting.
Status Committer::CountPending(const table::Snapshot& head,
                               std::vector<table::FragmentEntry> appended) {
  for (table::FragmentEntry& entry : appended) {
    const int64_t id = entry.id();
    if (!pending_.contains(id)) {
      ARROW_ASSIGN_OR_RAISE(pending_[id], table::CountRows({.storage = head.storage(),
                                                            .fragments = {std::move(entry)},
                                                            .filter = bound_.filter}));
    }
    result_.rows_pending += pending_[id];
  }
  return Status::OK();
}

}  // namespace pennon::job
