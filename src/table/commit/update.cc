#include "table/commit/update.h"

#include <algorithm>

#include "base/roaring.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

enum UpdateMessageField : uint8_t {
  kUpdateRemoved = 1,
  kUpdateUpdated = 2,
  kUpdateNew = 3,
  kUpdateRewrittenFields = 4,
  kUpdateAssigned = 6,
  kUpdateInPlace = 7,
  kUpdateChangedRows = 10,
};

enum ChangedRowsField : uint8_t { kChangedFragment = 1, kChangedBitmap = 2 };

FragmentEntry& EntryOf(int64_t id, Manifest& next) {
  return *std::ranges::lower_bound(next.fragments, id, {}, &FragmentEntry::id);
}

/// An index of stable row ids on other fields is still right about the rows that have moved.
Status ExtendIndices(const Storage& storage, const Update& update, Manifest& next) {
  if (update.moved.empty() || next.has_address_indices()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto coverage, IndexCoverage(storage, next));
  for (size_t i = 0; i < coverage.size(); ++i) {
    Index& index = next.indices[i];
    const auto is_assigned = [&](int32_t id) { return update.assigned.contains(id); };
    if (!coverage[i] || !SurvivesCompaction(next, index) ||
        std::ranges::any_of(index.fields, is_assigned)) {
      continue;
    }
    for (const auto& [fragment, source_ids] : update.moved) {
      if (!source_ids.Minus(*coverage[i]).empty()) continue;
      coverage[i] = coverage[i]->Union(RowSet({fragment.id, fragment.id + 1}));
      SetCoverage(*coverage[i], index);
    }
  }
  return Status::OK();
}

}  // namespace

Status MarkUpdated(const Snapshot& head, const RowSet& changed, Fragment& fragment) {
  ARROW_ASSIGN_OR_RAISE(const RowSequence before,
                        ReadRowVersions(head.storage(), fragment, Lineage::kUpdatedAt));
  RowSequence after = RowSequence::Versions();
  for (const Range rows : changed.ranges()) {
    after.Append(before, {after.size(), rows.begin});
    after.Append(head.version() + 1, rows.size());
  }
  after.Append(before, {after.size(), fragment.physical_rows});
  fragment.updated_at = {.bytes = after.Serialize()};
  return Status::OK();
}

Status Update::Rewrite(const Snapshot& head, int64_t fragment_id, const FieldIds& fields,
                       std::span<const DataFile> files, const RowSet& changed) {
  ARROW_ASSIGN_OR_RAISE(Fragment fragment, head.manifest().FindFragment(fragment_id)->Parse());
  fragment.Retire(fields, IdsOf(head.schema().fields));
  for (const DataFile& file : files) {
    // A file of an earlier version may still be listed for its other fields.
    const auto listed = std::ranges::find(fragment.files, file.path, &DataFile::path);
    if (listed == fragment.files.end() || listed->fields.size() != file.fields.size()) {
      fragment.files.push_back(file);
      continue;
    }
    for (size_t i = 0; i < file.fields.size(); ++i) {
      if (file.fields[i] != kTombstone) listed->fields[i] = file.fields[i];
    }
  }
  if (head.manifest().stable_row_ids()) {
    ARROW_RETURN_NOT_OK(MarkUpdated(head, changed, fragment));
    changed_rows_[fragment_id] = SerializeRoaring(changed);
  }
  rewritten.push_back({std::move(fragment), fields});
  return Status::OK();
}

// Never a Merge: that would let an index that is being built from the old values land.
Result<Change> Update::ToChange(const Snapshot& head, LostCoverage& lost) const {
  Manifest next = head.manifest();
  if (table_metadata) next.table_metadata = *table_metadata;
  proto::Writer body;
  std::map<FieldIds, std::vector<int64_t>> by_fields;
  for (const auto& [fragment, fields] : rewritten) {
    body.Sub(kUpdateUpdated, (EntryOf(fragment.id, next) = FragmentEntry(fragment)).bytes());
    by_fields[fields].push_back(fragment.id);
  }
  for (const auto& [id, bitmap] : changed_rows_) {
    body.Sub(kUpdateChangedRows,
             proto::Writer().Int(kChangedFragment, id).Text(kChangedBitmap, bitmap));
  }
  FieldIds in_place;
  for (const auto& [fields, fragments] : by_fields) {
    in_place.insert(fields.begin(), fields.end());
    ARROW_ASSIGN_OR_RAISE(
        const LostCoverage more,
        PruneIndices(head.storage(), only_changed.value_or(fields), RowSet::Of(fragments), next));
    for (const auto& [index, count] : more) lost[index] += count;
  }

  for (const Fragment& fragment : remainders) {
    body.Sub(kUpdateUpdated, (EntryOf(fragment.id, next) = FragmentEntry(fragment)).bytes());
  }
  std::erase_if(next.fragments, [&](const auto& entry) { return emptied.contains(entry.id()); });
  for (const auto& [fragment, source_ids] : moved) {
    if (fragment.id > INT32_MAX) return Status::Invalid("the table has no fragment ids left");
    next.max_fragment_id = fragment.id;
    body.Sub(kUpdateNew, next.fragments.emplace_back(fragment).bytes());
  }
  ARROW_RETURN_NOT_OK(ExtendIndices(head.storage(), *this, next));
  body.Ints(kUpdateRemoved, emptied).Ints(kUpdateRewrittenFields, in_place);
  body.Ints(kUpdateAssigned, assigned).Int(kUpdateInPlace, !rewritten.empty());
  return Change{std::move(next), Operation::kUpdate, body.Finish()};
}

}  // namespace pennon::table
