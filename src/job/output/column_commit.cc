#include "job/output/column_commit.h"

#include <arrow/type.h>

#include "file/fields_by_name.h"
#include "job/output/graft.h"
#include "table/format/lancedb_columns.h"
#include "table/read/fragment_files.h"
#include "table/schema/added_fields.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

Status AddCounts(const Spec& spec, const table::JobFolder& job, const table::Snapshot& head,
                 const Receipt& receipt, JobResult& result) {
  const table::FragmentEntry& entry = *head.manifest().FindFragment(receipt.fragment_id);
  ARROW_ASSIGN_OR_RAISE(const int64_t live, table::CountLiveRows(head.storage(), entry));
  RowSet deleted;
  int64_t updated = receipt.rows_updated;
  if (entry.physical_rows() - live != receipt.deleted_rows) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto stored, table::ReadDeletions(head.storage(), fragment));
    deleted = *stored;
    if (receipt.changed) {
      updated = receipt.changed->Minus(deleted).size();
    } else if (receipt.file) {
      const auto values = ReceiptValues::Open(job, receipt, spec.targets);
      // The coordinator finds out about a lost file before it commits.
      if (!io::IsNotFound(values.status())) ARROW_RETURN_NOT_OK(values);
      if (values.ok()) updated = values->changed().Minus(deleted).size();
    }
  }
  result.rows_updated += updated;
  result.rows_moved += receipt.moves ? updated : 0;
  result.rows_kept += receipt.kept.Minus(deleted).size();
  result.rows_pending += receipt.pending.Minus(deleted).size();
  result.fragments_written += receipt.file || receipt.rows_updated > 0 ? 1 : 0;
  for (const auto& [row, message] : receipt.failures) {
    if (deleted.Contains({row, row + 1})) continue;
    result.errors.push_back({table::RowAddress(receipt.fragment_id, row), message});
  }
  return Status::OK();
}

Status ProposeUpdate(const Spec& spec, const JobState& state, std::span<Receipt* const> receipts,
                     const CommitHooks& hooks, Proposal& proposal) {
  const table::FieldIds targets = spec.overwritten_ids();
  table::Update update;
  if (!spec.given_columns.empty()) {
    ARROW_ASSIGN_OR_RAISE(update.only_changed, Graft::ChangedFields(spec));
  }
  std::vector<const Receipt*> moving;
  for (const Receipt* receipt : receipts) {
    if (!receipt->file) continue;
    if (receipt->moves) {
      moving.push_back(receipt);
      continue;
    }
    proposal.rewritten_fragment = receipt->fragment_id;
    ARROW_RETURN_NOT_OK(
        update.Rewrite(state.head, receipt->fragment_id,
                       receipt->stamps_only ? table::FieldIds{spec.targets.back().id} : targets,
                       {&*receipt->file, 1}, receipt->changed.value_or(RowSet())));
  }
  ARROW_ASSIGN_OR_RAISE(proposal.result.rows_moved, state.mover->Move(state.head, moving, update));
  std::ranges::copy(state.mover->data_files(), std::back_inserter(proposal.files));
  if (hooks.amend) ARROW_RETURN_NOT_OK(hooks.amend(state.head, update));
  if (update.empty()) return Status::OK();
  return update.ToChange(state.head, proposal.result.indices_pruned).Value(&proposal.change);
}

}  // namespace

Status PlanNewColumns(const table::Manifest& table, const arrow::Schema& given, bool declared,
                      Spec& spec) {
  if (!table::AddsToAColumn(table.schema, given)) {
    return table::NewFields(table.schema, spec.file_version, given, declared).Value(&spec.targets);
  }
  ARROW_ASSIGN_OR_RAISE(auto grown, table::GrownColumns(table, given, declared));
  return Graft::Plan(std::move(grown), given.field_names(), spec);
}

Status CheckStillFits(const Spec& spec, std::span<const file::Field> read,
                      const table::History& history) {
  const table::Manifest& head = history.head().manifest();
  ARROW_RETURN_NOT_OK(history.CheckFields(read, spec.kind == Kind::kCast));
  if (spec.kind == Kind::kUpdate) {
    ARROW_ASSIGN_OR_RAISE(const auto stored, table::WithoutProvisionalFields(spec.targets));
    ARROW_RETURN_NOT_OK(history.CheckFields(stored, true));
    ARROW_RETURN_NOT_OK(table::CheckLanceDbAllowsUpdate(head.schema, stored));
  }
  const file::FieldsByName taken(head.schema.fields);
  for (const file::Field& field : spec.targets) {
    const bool is_new = spec.kind == Kind::kAdd || table::IsProvisional(field);
    if (!is_new || taken.Find(field.name) == nullptr) continue;
    return CommitConflict("another writer added a column named '", field.name, "'");
  }
  if (head.file_version != spec.file_version || head.stable_row_ids() != spec.stable_row_ids) {
    return CommitConflict("another writer changed how the table is stored");
  }
  return Status::OK();
}

Result<Proposal> ProposeColumns(const Spec& spec, const table::JobFolder& job,
                                const JobState& state, std::span<Receipt* const> receipts,
                                const CommitHooks& hooks) {
  const table::Snapshot& head = state.head;
  Proposal proposal;
  JobResult& result = proposal.result;
  std::vector<table::ColumnFile> files;
  for (Receipt* receipt : receipts) {
    ARROW_RETURN_NOT_OK(AddCounts(spec, job, head, *receipt, result));
    if (!receipt->file || receipt->moves) continue;
    if (spec.stable_row_ids && !receipt->changed) return Corrupt("a receipt lacks its rows");
    proposal.files.push_back(&*receipt->file);
    files.push_back(
        {receipt->fragment_id, &*receipt->file, receipt->changed ? &*receipt->changed : nullptr});
  }
  if (spec.dry_run) return proposal;
  if (spec.adds_fields()) {
    ARROW_ASSIGN_OR_RAISE(proposal.change, table::GrowColumns(head, spec.targets, files));
  } else if (spec.kind == Kind::kUpdate) {
    ARROW_RETURN_NOT_OK(ProposeUpdate(spec, state, receipts, hooks, proposal));
  } else if (spec.kind == Kind::kCast) {
    ARROW_ASSIGN_OR_RAISE(proposal.change, hooks.cast(head, spec.targets, files));
  } else if (!spec.targets.empty()) {
    ARROW_ASSIGN_OR_RAISE(proposal.change, table::MergeColumns(head, spec.targets, files));
  } else if (!result.errors.empty()) {
    return Status::Invalid("the transform failed on every row, on the first with ",
                           result.errors[0].message);
  } else {
    return Status::Invalid(
        "no row matched, so the new columns have no type; give it in output_schema");
  }
  return proposal;
}

Status OutOfRounds(std::string_view reason) {
  return CommitConflict(reason,
                        ", and conflict_retries allows no more rounds of redoing the work. ",
                        "Raise it, or run the job again when fewer rows are changing");
}

}  // namespace pennon::job
