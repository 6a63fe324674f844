#include "table/commit/column_changes.h"

#include <algorithm>

#include "base/roaring.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

using proto::Writer;

Status Stamp(const Snapshot& head, const RowSet& changed, Fragment& fragment) {
  ARROW_ASSIGN_OR_RAISE(const RowSequence before,
                        ReadRowVersions(head.storage(), fragment, fragment.updated_at));
  RowSequence after = RowSequence::Versions();
  for (const Range rows : changed.ranges()) {
    after.Append(before, {after.size(), rows.begin});
    after.Append(head.version() + 1, rows.size());
  }
  after.Append(before, {after.size(), fragment.physical_rows});
  fragment.updated_at = {.bytes = after.Serialize()};
  return Status::OK();
}

/// Puts each file into its fragment in `next`, in place of the `retired` fields. The ids that the
/// file lists move up by `id_shift`.
Status Attach(const Snapshot& head, std::span<const ColumnFile> files, const FieldIds& retired,
              int32_t id_shift, Manifest& next) {
  const FieldIds live = IdsOf(next.schema.fields);
  for (const ColumnFile& column : files) {
    const auto entry =
        std::ranges::lower_bound(next.fragments, column.fragment_id, {}, &FragmentEntry::id);
    ARROW_ASSIGN_OR_RAISE(Fragment fragment, entry->Parse());
    fragment.Retire(retired, live);
    for (int32_t& id : fragment.files.emplace_back(*column.file).fields) id += id_shift;
    if (next.stable_row_ids()) ARROW_RETURN_NOT_OK(Stamp(head, *column.changed, fragment));
    *entry = FragmentEntry(fragment);
  }
  return Status::OK();
}

/// Unless `old_schema_is_safe`, an append by someone who holds the old schema must fail.
Change AsMerge(Manifest next, bool old_schema_is_safe) {
  Writer body;
  for (const FragmentEntry& fragment : next.fragments) body.Sub(1, fragment.bytes());
  next.schema.Serialize(body, 2, 3);
  return {std::move(next), Operation::kMerge, body.Int(4, old_schema_is_safe).Finish()};
}

}  // namespace

Result<Change> MergeColumns(const Snapshot& head, std::vector<file::Field> fields,
                            std::span<const ColumnFile> files) {
  Manifest next = head.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, {}));
  ARROW_ASSIGN_OR_RAISE(const int32_t first_id, next.NextFieldId());
  file::AssignIds(fields, first_id);
  const bool all_nullable = std::ranges::all_of(fields, &file::Field::nullable);
  for (file::Field& field : fields) {
    if (file::FindByName(head.schema().fields, field.name) != nullptr) {
      return CommitConflict("another writer added a column named '", field.name, "'");
    }
    next.schema.fields.push_back(std::move(field));
  }
  ARROW_RETURN_NOT_OK(Attach(head, files, {}, first_id, next));

  return AsMerge(std::move(next), all_nullable);
}

Result<Change> ReplaceColumns(const Snapshot& head, std::vector<file::Field> fields,
                              std::span<const ColumnFile> files, const Revise& revise) {
  Manifest next = head.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, {}));
  ARROW_ASSIGN_OR_RAISE(const int32_t first_id, next.NextFieldId());
  file::AssignIds(fields, first_id);
  for (file::Field& field : fields) {
    *std::ranges::find(next.schema.fields, field.name, &file::Field::name) = std::move(field);
  }
  ARROW_RETURN_NOT_OK(revise(next.schema));
  ARROW_RETURN_NOT_OK(Attach(head, files, {}, first_id, next));
  DropOrphanedIndices(next);
  return AsMerge(std::move(next), false);
}

Result<Change> Project(const Snapshot& head, const Revise& revise, bool tightens) {
  Manifest next = head.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, {}));
  ARROW_RETURN_NOT_OK(revise(next.schema));
  const FieldIds live = IdsOf(next.schema.fields);
  if (live != IdsOf(head.schema().fields)) {
    for (FragmentEntry& entry : next.fragments) {
      ARROW_ASSIGN_OR_RAISE(Fragment fragment, entry.Parse());
      fragment.Retire({}, live);
      // Lance cannot read a fragment without any file.
      if (!fragment.files.empty()) entry = FragmentEntry(fragment);
    }
    DropOrphanedIndices(next);
  }
  Writer body;
  next.schema.Serialize(body, 1, 0);
  return Change{std::move(next), Operation::kProject, body.Int(2, !tightens).Finish()};
}

// Never a Merge: that would let an index that is being built from the old values land.
Result<Change> UpdateColumns(const Snapshot& head, std::span<const file::Field> fields,
                             std::span<const ColumnFile> files, LostCoverage& lost) {
  constexpr int kRewriteColumns = 1;
  Manifest next = head.manifest();
  const FieldIds ids = IdsOf(fields);
  ARROW_RETURN_NOT_OK(Attach(head, files, ids, 0, next));

  Writer body;
  std::vector<int64_t> rewritten;
  for (const ColumnFile& column : files) {
    rewritten.push_back(column.fragment_id);
    body.Sub(2, next.FindFragment(column.fragment_id)->bytes());
    if (!next.stable_row_ids()) continue;
    body.Sub(10, Writer().Int(1, column.fragment_id).Text(2, SerializeRoaring(*column.changed)));
  }
  body.Ints(4, ids).Int(7, kRewriteColumns);
  ARROW_ASSIGN_OR_RAISE(lost,
                        PruneIndices(head.storage(), ids, RowSet::Of(std::move(rewritten)), next));
  return Change{std::move(next), Operation::kUpdate, body.Finish()};
}

}  // namespace pennon::table
