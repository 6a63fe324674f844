#include "table/schema/target_columns.h"

#include <algorithm>

#include <arrow/type.h>

#include "file/fields_by_name.h"
#include "file/formats.h"
#include "table/commit/column_changes.h"
#include "table/commit/history.h"
#include "table/format/lancedb_columns.h"
#include "table/format/schema_rules.h"
#include "table/read/projection.h"
#include "table/schema/added_fields.h"
#include "table/schema/field_paths.h"
#include "table/write/data_writer.h"

namespace pennon::table {

Status CheckNamesAreFree(const file::Schema& table, std::span<const file::Field> fields) {
  const file::FieldsByName taken(table.fields);
  for (const file::Field& field : fields) {
    if (taken.Find(field.name) == nullptr) continue;
    const bool nested = field.logical_type == "struct" && !field.is_leaf();
    return Status::Invalid("the table already has a column '", field.name,
                           "'; update_columns overwrites one",
                           nested ? ", and an output_schema can add fields to it" : "");
  }
  return Status::OK();
}

Result<std::vector<file::Field>> NewFields(const file::Schema& table, file::Version version,
                                           const arrow::Schema& schema, bool declared) {
  if (schema.num_fields() == 0) return Status::Invalid("there is no column to add");
  arrow::FieldVector given = schema.fields();
  for (auto& field : given) {
    if (!declared) field = field->WithNullable(true);
  }
  ARROW_ASSIGN_OR_RAISE(file::Schema added, file::Schema::FromArrow(arrow::Schema(given)));
  ARROW_RETURN_NOT_OK(CheckNamesAreFree(table, added.fields));
  ARROW_RETURN_NOT_OK(RemoveTableMarks(added.fields));
  file::AdaptBlobs(added.fields, version);
  for (const file::Field& top : added.fields) {
    bool untyped = false;
    top.ForEach(
        [&](const file::Field& field) { untyped = untyped || field.logical_type == "null"; });
    if (untyped && !declared) {
      return Status::Invalid("the type of the new column '", top.name,
                             "' cannot be told from nulls; give it in a transform's output_schema, "
                             "or in the schema of a merge's source");
    }
  }
  if (AddsToAColumn(table, schema)) {
    return Status::Invalid("to add a field to a struct, a function needs an output_schema. Merges ",
                           "and computed columns cannot add one");
  }
  ARROW_RETURN_NOT_OK(CheckNewColumnNames(added.fields));
  ARROW_RETURN_NOT_OK(CheckSchema(added));
  ARROW_RETURN_NOT_OK(file::CheckStorable(added.fields, version));
  return std::move(added.fields);
}

Result<std::vector<file::Field>> ExistingFields(const file::Schema& schema,
                                                std::span<const std::string> names) {
  if (names.empty())
    return Status::Invalid("columns must name the columns that the function computes");
  ARROW_ASSIGN_OR_RAISE(const auto paths, ResolveColumns(schema, names));
  const file::FieldsByName columns(schema.fields);
  std::vector<file::Field> fields;
  for (size_t i = 0; i < paths.size(); ++i) {
    const file::Field* field = columns.Find(paths[i][0]);
    if (field == nullptr) return Status::Invalid("'", names[i], "' cannot be written");
    if (paths[i].size() > 1) {
      return Status::Invalid("'", names[i], "' is part of a column; update '", field->name,
                             "' whole");
    }
    if (field->name != names[i]) {
      return Status::Invalid("there is no column '", names[i], "'; did you mean '", field->name,
                             "'?");
    }
    fields.push_back(*field);
  }
  ARROW_RETURN_NOT_OK(CheckLanceDbAllowsUpdate(schema, fields));
  return fields;
}

Result<std::vector<file::Field>> ColumnsAround(const file::Schema& schema,
                                               std::span<const std::string> names) {
  const auto is_nested = [&](const std::string& name) {
    return name.find('.') != std::string::npos && file::FindByName(schema.fields, name) == nullptr;
  };
  if (std::ranges::none_of(names, is_nested)) return std::vector<file::Field>();
  ARROW_ASSIGN_OR_RAISE(const FieldPaths paths, FieldPaths::Resolve(schema, names));
  ARROW_ASSIGN_OR_RAISE(auto columns, paths.Columns(schema));
  ARROW_RETURN_NOT_OK(CheckLanceDbAllowsUpdate(schema, columns));
  return columns;
}

Result<Snapshot> AddNullColumns(const Snapshot& snapshot, const arrow::Schema& schema) {
  const Manifest& start = snapshot.manifest();
  const bool grows = AddsToAColumn(start.schema, schema);
  ARROW_ASSIGN_OR_RAISE(const auto fields,
                        grows ? GrownColumns(start, schema, true)
                              : NewFields(start.schema, start.file_version, schema, true));
  for (const file::Field& field : fields) {
    if (!field.nullable && !grows)
      return Status::Invalid("'", field.name, "' must be nullable to start as null");
  }
  History history(snapshot);
  io::UncommittedFiles files;
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
    if (!grows) return MergeColumns(head, fields, {});
    ARROW_ASSIGN_OR_RAISE(const auto before, WithoutProvisionalFields(fields));
    ARROW_RETURN_NOT_OK(history.CheckFields(before, false));
    return GrowColumns(head, fields, {});
  };
  return Commit(snapshot, derive, files);
}

}  // namespace pennon::table
