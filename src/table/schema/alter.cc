#include "table/schema/alter.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "file/conform.h"
#include "file/fields_by_name.h"
#include "file/key_marks.h"
#include "file/logical_type.h"
#include "file/refused_row.h"
#include "table/commit/history.h"
#include "table/computed/recorded.h"
#include "table/format/lancedb_columns.h"
#include "table/format/schema_rules.h"
#include "table/read/scan.h"
#include "table/schema/field_paths.h"
#include "table/write/data_writer.h"

namespace pennon::table {
namespace {

using file::Field;
using Fields = std::vector<Field>;

/// A conflict unless these top-level columns still have their ids, names, types and metadata.
Status CheckUnchanged(const Snapshot& head, const Fields& columns, History& history) {
  ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
  ARROW_RETURN_NOT_OK(history.CheckFields(columns, true));
  const file::FieldsByName present(head.schema().fields);
  for (const Field& column : columns) {
    const Field* now = present.Find(column.name);
    if (now != nullptr && now->id == column.id && now->ToArrow()->Equals(column.ToArrow(), true))
      continue;
    return CommitConflict("another writer altered column '", column.name, "'");
  }
  return Status::OK();
}

/// Has `make` work out a change of the schema, in which computed columns follow `revise`.
Result<Change> KeepingDefinitions(const Snapshot& head, const Revise& revise,
                                  const file::Metadata& new_names,
                                  const std::function<Result<Change>(const Revise&)>& make) {
  Definitions definitions;
  ARROW_ASSIGN_OR_RAISE(
      Change change, make([&](file::Schema& schema) {
        ARROW_RETURN_NOT_OK(revise(schema));
        return FollowSchemaChange(head.manifest(), new_names, schema).Value(&definitions);
      }));
  WriteDefinitions(definitions, change.manifest);
  return change;
}

/// Whether there was any mark to remove.
Result<bool> RemoveFromPrimaryKey(Field& field) {
  bool removed = file::IsPrimaryKey(field);
  file::RemovePrimaryKeyMark(field);
  for (Field& child : field.children) {
    ARROW_ASSIGN_OR_RAISE(const bool below, RemoveFromPrimaryKey(child));
    removed = removed || below;
  }
  ARROW_RETURN_NOT_OK(field.UpdateType());
  return removed;
}

/// A cast leaves the table's keys as they are, whatever metadata the new type's fields have.
Status KeepKeyMarks(const Field& old, Field& cast) {
  file::CopyKeyMarks(old, cast);
  const file::FieldsByName children(old.children);
  const Field unmarked;
  for (Field& child : cast.children) {
    const Field* before = children.Find(child.name);
    ARROW_RETURN_NOT_OK(KeepKeyMarks(before != nullptr ? *before : unmarked, child));
  }
  return cast.UpdateType();
}

/// Only a stored leaf says which of its structs are null and how long its lists are. So a fragment
/// that stores any leaf of `before` must still store one of `after`, at every level.
Status CheckShapeStays(const Field& before, const Field& after, const FieldIds& stored) {
  const auto is_stored = [&](const Field& field) {
    return std::ranges::any_of(IdsOf({&field, 1}), [&](int32_t id) { return stored.contains(id); });
  };
  if (after.is_leaf() || !is_stored(before)) return Status::OK();
  if (!is_stored(after)) {
    return Status::Invalid("the fields that would be left of '", after.name,
                           "' were added as nulls, and do not say which of its rows are null. ",
                           "Update the column first, so that they are written");
  }
  for (const Field& child : after.children) {
    ARROW_RETURN_NOT_OK(
        CheckShapeStays(*file::FindByName(before.children, child.name), child, stored));
  }
  return Status::OK();
}

Status CheckShapesStay(const Manifest& head, const Fields& before, const file::Schema& after) {
  std::vector<std::pair<const Field*, const Field*>> narrowed;
  for (const Field& column : before) {
    const Field* left = column.is_leaf() ? nullptr : file::FindByName(after.fields, column.name);
    if (left != nullptr) narrowed.emplace_back(&column, left);
  }
  if (narrowed.empty()) return Status::OK();
  for (const FragmentEntry& entry : head.fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    FieldIds stored;
    for (const DataFile& file : fragment.files)
      stored.insert(file.fields.begin(), file.fields.end());
    for (const auto& [whole, left] : narrowed) {
      ARROW_RETURN_NOT_OK(CheckShapeStays(*whole, *left, stored));
    }
  }
  return Status::OK();
}

class Alterer {
 public:
  Alterer(const Snapshot& snapshot, std::span<const Alteration> alterations, const StopCheck& stop)
      : snapshot_(snapshot), alterations_(alterations), stop_(stop) {}

  Result<Snapshot> Run(const RunCast& run_cast) {
    std::vector<std::string> names;
    for (const Alteration& alteration : alterations_) names.push_back(alteration.path);
    ARROW_ASSIGN_OR_RAISE(paths_, FieldPaths::Resolve(snapshot_.schema(), names));
    ARROW_ASSIGN_OR_RAISE(before_, paths_.Columns(snapshot_.schema()));
    after_ = before_;
    ARROW_RETURN_NOT_OK(paths_.Apply(after_, [this](const auto& entry, auto& field) {
      return Retype(alterations_[entry.index], entry.path, *field);
    }));
    std::erase_if(tightened_, [this](const std::string& name) { return cast_.contains(name); });
    ARROW_RETURN_NOT_OK(CheckOutcome());
    return cast_.empty() ? CommitSchema() : Rewrite(run_cast);
  }

 private:
  /// Changes the type and the nullability, and notes what the alteration does.
  Status Retype(const Alteration& alteration, const sql::ColumnPath& path, Field& field) {
    if (!alteration.name && !alteration.nullable && !alteration.data_type &&
        !alteration.primary_key) {
      return Status::Invalid("the alteration of '", alteration.path, "' changes nothing");
    }
    if (alteration.primary_key == true) {
      return Status::Invalid("an alteration can take '", alteration.path,
                             "' out of the primary key, but cannot put it in");
    }
    const std::string& top = path[0];
    const auto note = [&](ColumnEdit::Kind kind) {
      edits_.push_back({top, kind, path.size() > 1});
    };
    if (alteration.name) note(ColumnEdit::Kind::kRename);
    if (alteration.name && path.size() == 1) new_names_[top] = *alteration.name;
    if (alteration.nullable) note(ColumnEdit::Kind::kNullability);
    if (field.nullable && alteration.nullable == false) tightened_.insert(top);
    field.nullable = alteration.nullable.value_or(field.nullable);
    if (!alteration.data_type || alteration.data_type->Equals(field.type)) return Status::OK();
    if (field.is_blob()) return Status::Invalid("the blob field '", field.name, "' cannot be cast");
    note(ColumnEdit::Kind::kCast);
    cast_.insert(top);
    std::erase_if(field.metadata,
                  [](const auto& entry) { return entry.first.starts_with("ARROW:extension:"); });
    ARROW_ASSIGN_OR_RAISE(Fields cast,
                          file::FieldsFromArrow({field.ToArrow()->WithType(alteration.data_type)}));
    ARROW_RETURN_NOT_OK(KeepKeyMarks(field, cast[0]));
    field = std::move(cast[0]);
    return Status::OK();
  }

  /// Makes the changes that write no data, in a whole schema.
  Status Apply(file::Schema& schema) const {
    return paths_.Apply(schema.fields, [this](const auto& entry, std::optional<Field>& field) {
      const Alteration& alteration = alterations_[entry.index];
      field->nullable = alteration.nullable.value_or(field->nullable);
      if (alteration.primary_key) {
        ARROW_ASSIGN_OR_RAISE(const bool removed, RemoveFromPrimaryKey(*field));
        if (!removed) return Status::Invalid("'", alteration.path, "' is not in the primary key");
      }
      if (!alteration.name) return Status::OK();
      field->name = *alteration.name;
      return entry.path.size() == 1 || field->name.empty() ? CheckNewColumnNames({&*field, 1})
                                                           : Status::OK();
    });
  }

  /// Refuses a schema that the commit would refuse, before any data is read or written.
  Status CheckOutcome() const {
    file::Schema outcome = snapshot_.schema();
    const file::FieldsByName altered(after_);
    for (Field& column : outcome.fields) {
      if (const Field* now = altered.Find(column.name)) column = *now;
    }
    ARROW_RETURN_NOT_OK(Apply(outcome));
    ARROW_RETURN_NOT_OK(FollowSchemaChange(snapshot_.manifest(), new_names_, outcome));
    file::AssignIds(outcome.fields, 0);
    Status status = CheckSchema(outcome);
    if (!status.ok()) ARROW_RETURN_NOT_OK(snapshot_.CheckWritable());
    return status;
  }

  Fields Altered(const std::set<std::string>& names) const {
    Fields fields;
    std::ranges::copy_if(after_, std::back_inserter(fields),
                         [&](const Field& field) { return names.contains(field.name); });
    return fields;
  }

  Revise Revising() const { return std::bind_front(&Alterer::Apply, this); }

  Status CheckHead(const Snapshot& head) {
    ARROW_RETURN_NOT_OK(CheckUnchanged(head, before_, history_));
    ARROW_RETURN_NOT_OK(CheckLanceDbAllowsEdits(head.schema(), edits_));
    return tightened_.empty() ? Status::OK() : CheckNoNulls(head);
  }

  Result<Snapshot> Rewrite(const RunCast& run) {
    ARROW_RETURN_NOT_OK(CheckCastKeepsIndices(snapshot_.manifest(), Altered(cast_)));
    ARROW_RETURN_NOT_OK(CheckHead(snapshot_));
    return run(arrow::schema(file::ToArrow(Altered(cast_))),
               [this](const Snapshot& head, const Fields& fields, auto files) -> Result<Change> {
                 ARROW_RETURN_NOT_OK(CheckHead(head));
                 return KeepingDefinitions(head, Revising(), new_names_, [&](const Revise& revise) {
                   return ReplaceColumns(head, fields, files, revise);
                 });
               });
  }

  Result<Snapshot> CommitSchema() {
    io::UncommittedFiles files;
    const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
      ARROW_RETURN_NOT_OK(CheckHead(head));
      return KeepingDefinitions(head, Revising(), new_names_, [&](const Revise& revise) {
        return Project(head, revise, !tightened_.empty());
      });
    };
    return Commit(snapshot_, derive, files, stop_);
  }

  /// Reads the fragments that it has not yet seen in this state.
  Status CheckNoNulls(const Snapshot& head) {
    Fields strict = Altered(tightened_);
    const FieldIds ids = IdsOf(strict);
    // A legacy descriptor of format 2.0 does not show as null, but these always do.
    const auto blobs = file::BlobForm::kDescriptors;
    for (Field& field : strict) field = file::WithBlobsAs(std::move(field), blobs);
    std::vector<sql::ColumnPath> tops;
    for (const Field& field : strict) tops.push_back({field.name});
    ScanPlan plan{.storage = head.storage(), .stop = stop_};
    ARROW_ASSIGN_OR_RAISE(plan.projection, Projection::Nested(head.schema(), tops, blobs));
    for (const FragmentEntry& entry : head.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
      if (seen_.emplace(fragment.id, fragment.Signature(ids)).second)
        plan.fragments.push_back(entry);
    }
    for (Scan scan(std::move(plan));;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
      if (!batch) return Status::OK();
      ARROW_RETURN_NOT_OK(file::InRowsOf(file::Conform(*batch->values, strict).status(),
                                         "fragment " + std::to_string(batch->fragment_id),
                                         batch->rows));
    }
  }

  const Snapshot& snapshot_;
  const std::span<const Alteration> alterations_;
  const StopCheck& stop_;
  FieldPaths paths_;
  std::vector<ColumnEdit> edits_;
  file::Metadata new_names_;
  /// The top-level columns that change, with their old names throughout.
  Fields before_;
  Fields after_;
  /// Those of them that are rewritten, and the others that must be searched for nulls.
  std::set<std::string> cast_;
  std::set<std::string> tightened_;
  History history_{snapshot_};
  std::set<std::pair<int64_t, std::string>> seen_;
};

}  // namespace

Result<Snapshot> AlterColumns(const Snapshot& snapshot, std::span<const Alteration> alterations,
                              const RunCast& run_cast, const StopCheck& stop) {
  return Alterer(snapshot, alterations, stop).Run(run_cast);
}

Result<Snapshot> DropColumns(const Snapshot& snapshot, std::span<const std::string> names) {
  ARROW_ASSIGN_OR_RAISE(const FieldPaths paths, FieldPaths::Resolve(snapshot.schema(), names));
  ARROW_ASSIGN_OR_RAISE(const Fields columns, paths.Columns(snapshot.schema()));
  std::vector<ColumnEdit> edits;
  for (const auto& [path, index] : paths.entries()) {
    edits.push_back({path[0], ColumnEdit::Kind::kDrop, path.size() > 1});
  }
  const Revise drop = [&](file::Schema& schema) {
    ARROW_RETURN_NOT_OK(paths.Apply(schema.fields, [](const auto&, std::optional<Field>& field) {
      field.reset();
      return Status::OK();
    }));
    return schema.fields.empty() ? Status::Invalid("a table must keep at least one column")
                                 : Status::OK();
  };
  History history(snapshot);
  io::UncommittedFiles files;
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    ARROW_RETURN_NOT_OK(CheckUnchanged(head, columns, history));
    ARROW_RETURN_NOT_OK(CheckLanceDbAllowsEdits(head.schema(), edits));
    const auto project = [&](const Revise& revise) { return Project(head, revise, false); };
    ARROW_ASSIGN_OR_RAISE(Change change, KeepingDefinitions(head, drop, {}, project));
    ARROW_RETURN_NOT_OK(CheckShapesStay(head.manifest(), columns, change.manifest.schema));
    return change;
  };
  return Commit(snapshot, derive, files);
}

}  // namespace pennon::table
