#include "table/computed/declare.h"

#include <arrow/util/string.h>

#include "table/commit/column_changes.h"
#include "table/commit/commit_note.h"
#include "table/computed/stamp.h"

namespace pennon::table {
namespace {

/// Gives the outputs of SQL their mark, or takes it off.
void MarkOutputs(const Definition& definition, bool marked, std::vector<file::Field>& fields) {
  for (file::Field& field : fields) {
    if (!definition.is_sql() || !definition.Writes(field.name)) continue;
    field.metadata.erase(std::string(kSqlMark));
    if (marked) field.metadata.emplace(kSqlMark, "sql");
  }
}

}  // namespace

Result<Change> Declare(const Snapshot& head, Definition definition,
                       std::vector<file::Field> fields) {
  std::erase_if(fields, IsStampField);
  if (!definition.is_sql() && file::FindByName(head.schema().fields, definition.stamp) == nullptr) {
    fields.push_back(StampField(definition.name()));
    fields.back().name = definition.stamp;
  }
  MarkOutputs(definition, true, fields);
  Manifest marked = head.manifest();
  MarkOutputs(definition, true, marked.schema.fields);
  const Snapshot base(head.storage(), head.naming(), std::move(marked));
  ARROW_ASSIGN_OR_RAISE(Definitions definitions, ReadDefinitions(head.manifest()));
  Change change;
  if (fields.empty() && !definition.is_sql()) {
    ARROW_RETURN_NOT_OK(PutDefinition(std::move(definition), head.schema(), definitions));
    change = ChangeOfDefinitions(head, definitions);
  } else {
    const Revise as_it_is = [](file::Schema&) { return Status::OK(); };
    ARROW_ASSIGN_OR_RAISE(change, fields.empty() ? Project(base, as_it_is, false)
                                                 : MergeColumns(base, std::move(fields), {}));
    ARROW_RETURN_NOT_OK(PutDefinition(std::move(definition), change.manifest.schema, definitions));
    WriteDefinitions(definitions, change.manifest);
  }
  change.properties = CommitNote{"declare"}.ToProperties();
  return change;
}

Result<std::optional<Change>> Forget(const Snapshot& head, const std::string& column) {
  ARROW_ASSIGN_OR_RAISE(Definitions definitions, ReadDefinitions(head.manifest()));
  const Definition* recorded = FindDefinition(definitions, column);
  const std::string stamp =
      recorded != nullptr ? recorded->stamp : NewStampName(column, definitions);
  const auto is_stamp = [&](const file::Field& field) {
    return field.name == stamp && IsStampField(field);
  };
  const bool has_stamp = std::ranges::any_of(head.schema().fields, is_stamp);
  if (recorded == nullptr && !has_stamp) return std::nullopt;
  const Definition forgotten = recorded != nullptr ? *recorded : Definition();
  std::erase_if(definitions, [&](const Definition& each) { return each.Writes(column); });
  Change change = ChangeOfDefinitions(head, definitions);
  if (has_stamp || forgotten.is_sql()) {
    const Revise drop = [&](file::Schema& schema) {
      std::erase_if(schema.fields, is_stamp);
      MarkOutputs(forgotten, false, schema.fields);
      return Status::OK();
    };
    ARROW_ASSIGN_OR_RAISE(change, Project(head, drop, false));
    WriteDefinitions(definitions, change.manifest);
  }
  change.properties = CommitNote{"undeclare"}.ToProperties();
  return change;
}

Result<Snapshot> Undeclare(const Snapshot& snapshot, const std::string& column) {
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    ARROW_ASSIGN_OR_RAISE(auto change, Forget(head, column));
    if (change) return change;
    ARROW_ASSIGN_OR_RAISE(const Definitions definitions, ReadDefinitions(head.manifest()));
    return NotComputed(column, definitions);
  };
  io::UncommittedFiles none;
  return Commit(snapshot, derive, none);
}

Status NotComputed(const std::string& column, const Definitions& definitions) {
  std::vector<std::string> names;
  for (const Definition& each : definitions) {
    for (const std::string& name : each.columns) names.push_back("'" + name + "'");
  }
  return Status::Invalid(
      "'", column, "' is not a computed column; ",
      names.empty() ? "there is none" : "those are " + arrow::internal::JoinStrings(names, ", "));
}

}  // namespace pennon::table
