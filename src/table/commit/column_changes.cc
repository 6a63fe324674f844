#include "table/commit/column_changes.h"

#include <algorithm>

#include <arrow/type.h>

#include "file/fields_by_name.h"
#include "file/key_marks.h"
#include "table/commit/update.h"
#include "table/format/lancedb_columns.h"

namespace pennon::table {
namespace {

using proto::Writer;

/// The table's id for each number by which a job's files list a field.
using RealIds = std::map<int32_t, int32_t>;

/// Puts each file into its fragment in `next`, in place of whatever holds its fields.
Status Attach(const Snapshot& head, std::span<const ColumnFile> files, const RealIds& real_ids,
              Manifest& next) {
  const FieldIds live = IdsOf(next.schema.fields);
  FieldIds retired;
  for (const auto& [number, id] : real_ids) retired.insert(id);
  for (const ColumnFile& column : files) {
    const auto entry =
        std::ranges::lower_bound(next.fragments, column.fragment_id, {}, &FragmentEntry::id);
    ARROW_ASSIGN_OR_RAISE(Fragment fragment, entry->Parse());
    fragment.Retire(retired, live);
    for (int32_t& id : fragment.files.emplace_back(*column.file).fields) {
      if (!real_ids.contains(id)) {
        return Corrupt("a job's file lists the field ", id, ", which the job does not write");
      }
      id = real_ids.at(id);
    }
    if (next.stable_row_ids()) ARROW_RETURN_NOT_OK(MarkUpdated(head, *column.changed, fragment));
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

/// Parents first, as `file::AssignIds` numbers them.
std::vector<int32_t> IdsInOrder(std::span<const file::Field> fields) {
  std::vector<int32_t> ids;
  for (const file::Field& top : fields) {
    top.ForEach([&](const file::Field& field) { ids.push_back(field.id); });
  }
  return ids;
}

/// For files of new or cast columns, which number their fields from 0.
RealIds IdsByNumber(std::span<const file::Field> fields) {
  RealIds ids;
  for (const int32_t id : IdsInOrder(fields)) ids.emplace(static_cast<int32_t>(ids.size()), id);
  return ids;
}

/// Gives back their old ids to the parts of `cast` whose types stay, and to the structs around the
/// others. Adds the old fields whose types change to `changed`.
void KeepIds(const file::Field& old, file::Field& cast,
             std::map<int32_t, const file::Field*>& changed) {
  const auto is_open_struct = [](const file::Field& field) {
    return field.logical_type == "struct" && !field.is_leaf();
  };
  const auto lose = [&](const file::Field& field) { changed.emplace(field.id, &field); };
  const bool same = old.logical_type == cast.logical_type && old.type->Equals(cast.type) &&
                    old.is_leaf() == cast.is_leaf() && old.children.size() == cast.children.size();
  if (!same && !(is_open_struct(old) && is_open_struct(cast))) return old.ForEach(lose);
  cast.id = old.id;
  if (same) {
    for (size_t i = 0; i < old.children.size(); ++i) {
      KeepIds(old.children[i], cast.children[i], changed);
    }
    return;
  }
  lose(old);
  const file::FieldsByName children(old.children);
  for (file::Field& child : cast.children) {
    if (const file::Field* before = children.Find(child.name)) KeepIds(*before, child, changed);
  }
}

/// The same for whole columns. Refuses to change a field that an index is on.
Status KeepIds(const Manifest& head, std::span<file::Field> fields) {
  const file::FieldsByName columns(head.schema.fields);
  std::map<int32_t, const file::Field*> changed;
  for (file::Field& field : fields) {
    const file::Field* old = columns.Find(field.name);
    if (old == nullptr) return CommitConflict("another writer dropped '", field.name, "'");
    KeepIds(*old, field, changed);
  }
  for (const Index& index : head.indices) {
    for (const int32_t id : index.fields) {
      if (IsSystemIndex(index) || !changed.contains(id)) continue;
      return Status::Invalid("cannot cast '", changed[id]->name, "', since the index '", index.name,
                             "' is on it. Drop the index with pylance's drop_index, cast, and "
                             "build it again");
    }
  }
  return Status::OK();
}

}  // namespace

Status RemoveTableMarks(std::vector<file::Field>& fields) {
  for (file::Field& field : fields) {
    file::RemoveKeyMarks(field);
    RemoveComputedMarks(field);
    field.metadata.erase(std::string(kSqlMark));
    if (field.children.empty()) continue;
    ARROW_RETURN_NOT_OK(RemoveTableMarks(field.children));
    ARROW_RETURN_NOT_OK(field.UpdateType());
  }
  return Status::OK();
}

Result<Change> MergeColumns(const Snapshot& head, std::vector<file::Field> fields,
                            std::span<const ColumnFile> files) {
  ARROW_ASSIGN_OR_RAISE(const int32_t first_id, head.manifest().NextFieldId());
  file::AssignIds(fields, first_id);
  const RealIds ids = IdsByNumber(fields);
  file::Schema schema = head.schema();
  const file::FieldsByName taken(head.schema().fields);
  for (file::Field& field : fields) {
    if (taken.Find(field.name) != nullptr) {
      return CommitConflict("another writer added a column named '", field.name, "'");
    }
    schema.fields.push_back(std::move(field));
  }
  return MergeSchema(head, std::move(schema), files, ids);
}

Result<Change> MergeSchema(const Snapshot& head, file::Schema schema,
                           std::span<const ColumnFile> files, const RealIds& real_ids) {
  Manifest next = head.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, {}));
  DropOrphanedIndices(next);  // Or else one could answer for a new field that reuses an id.
  const auto added = std::span(schema.fields).subspan(next.schema.fields.size());
  const bool all_nullable = std::ranges::all_of(added, &file::Field::nullable);
  next.schema = std::move(schema);
  ARROW_RETURN_NOT_OK(Attach(head, files, real_ids, next));
  return AsMerge(std::move(next), all_nullable);
}

std::vector<int32_t> ExpectedIds(const file::Schema& table, int32_t next_field_id,
                                 std::vector<file::Field> fields) {
  file::AssignIds(fields, next_field_id);
  const file::FieldsByName columns(table.fields);
  std::map<int32_t, const file::Field*> changed;
  for (file::Field& field : fields) {
    if (const file::Field* old = columns.Find(field.name)) KeepIds(*old, field, changed);
  }
  return IdsInOrder(fields);
}

Status CheckCastKeepsIndices(const Manifest& manifest, std::vector<file::Field> fields) {
  return KeepIds(manifest, fields);
}

// A Merge is safe here although it rewrites the fields that keep their ids: their values stay, so
// an index that is being built from the old files is still right.
Result<Change> ReplaceColumns(const Snapshot& head, std::vector<file::Field> fields,
                              std::span<const ColumnFile> files, const Revise& revise) {
  Manifest next = head.manifest();
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(next, {}));
  DropOrphanedIndices(next);
  ARROW_ASSIGN_OR_RAISE(const int32_t first_id, next.NextFieldId());
  file::AssignIds(fields, first_id);
  ARROW_RETURN_NOT_OK(KeepIds(head.manifest(), fields));
  const file::FieldsByName cast(fields);
  for (file::Field& column : next.schema.fields) {
    if (const file::Field* replacement = cast.Find(column.name)) column = *replacement;
  }
  ARROW_RETURN_NOT_OK(revise(next.schema));
  ARROW_RETURN_NOT_OK(Attach(head, files, IdsByNumber(fields), next));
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
      // Lance cannot read a fragment without any file of the table's own columns.
      const auto has_columns = [](const DataFile& file) {
        return std::ranges::max(file.fields) >= 0;
      };
      if (std::ranges::any_of(fragment.files, has_columns)) entry = FragmentEntry(fragment);
    }
    DropOrphanedIndices(next);
  }
  Writer body;
  next.schema.Serialize(body, 1, 0);
  return Change{std::move(next), Operation::kProject, body.Int(2, !tightens).Finish()};
}

}  // namespace pennon::table
