#include "table/computed/pipeline.h"

#include <algorithm>

#include <arrow/type.h>

#include "sql/column_path.h"
#include "sql/mentions.h"
#include "table/computed/declare.h"
#include "table/computed/stamp.h"
#include "table/read/projection.h"

namespace pennon::table {
namespace {

Status DefineSql(const ComputedColumns& given, const SqlColumns& sql, Definition& definition) {
  if (!given.version.empty() || !given.arguments.empty() || given.options.read_columns ||
      !given.track.empty() || given.deduplicate || given.on_edit == OnEdit::kKeep ||
      given.options.on_error == OnError::kSkip) {
    return Status::Invalid(
        "SQL is its own definition, and is always recomputed; so version, read_columns, track, "
        "deduplicate, keeping edits and skipping errors are only for functions");
  }
  if (definition.columns.empty()) {
    for (const auto& [name, text] : sql) definition.columns.push_back(name);
  }
  for (const std::string& column : definition.columns) {
    const auto found = std::ranges::find(sql, column, &SqlColumns::value_type::first);
    if (found == sql.end() || sql.size() != definition.columns.size()) {
      return Status::Invalid("there must be one expression for each of its columns, and no other");
    }
    definition.sql.push_back(found->second);
  }
  definition.keeps_edits = false;
  return Status::OK();
}

Status DefineFunction(const ComputedColumns& given, Definition& definition) {
  if (given.version.empty() || !given.options.read_columns) {
    return Status::Invalid(
        "a function needs read_columns and a version, since they say when its values are stale");
  }
  definition.read_columns = *given.options.read_columns;
  for (const auto& [input, stand_in] : given.track) {
    if (std::ranges::count(definition.read_columns, input) > 0) continue;
    return Status::Invalid("track names '", input, "', which is not among read_columns");
  }
  for (const std::string& input : definition.read_columns) {
    const std::string& checked = given.track.contains(input) ? given.track.at(input) : input;
    if (std::ranges::count(definition.checked_columns, checked) > 0) continue;
    definition.checked_columns.push_back(checked);
  }
  definition.version = given.version;
  definition.arguments = given.arguments;
  definition.transform = given.options.transform_name;
  definition.code = given.code;
  definition.keeps_edits = given.on_edit != OnEdit::kRecompute;
  return Status::OK();
}

Result<Definition> Define(const ComputedColumns& given) {
  Definition definition{.columns = given.columns, .filter = given.options.filter};
  const auto* sql = std::get_if<SqlColumns>(&given.transform);
  const Status status =
      sql ? DefineSql(given, *sql, definition) : DefineFunction(given, definition);
  if (definition.columns.empty()) return Status::Invalid("a definition names no column");
  ARROW_RETURN_NOT_OK(In(status, "computed column '", definition.name(), "'"));
  definition.id = definition.HashOfRule();
  return definition;
}

/// Refuses what could give a row another value although no column of it has changed.
Status CheckRepeatable(const Stage& stage, const Manifest& manifest,
                       std::span<const std::string> known) {
  std::vector<std::string> expressions = stage.definition.sql;
  if (!stage.definition.filter.empty()) expressions.push_back(stage.definition.filter);
  for (const std::string& expression : expressions) {
    ARROW_ASSIGN_OR_RAISE(const std::string function, sql::VolatileFunctionIn(expression));
    if (function.empty()) continue;
    return Status::Invalid(function, " gives another value each time, so it could never be fresh");
  }
  for (const std::string& input : stage.inputs) {
    if (std::ranges::count(known, input) > 0) continue;
    if (input == kRowId && manifest.stable_row_ids()) continue;
    if (input == NameOf(RowNumber::kCreatedAt) && manifest.stable_row_ids()) continue;
    if (std::ranges::count(kRowNumberNames, input) > 0) {
      return Status::Invalid("it cannot read ", input, ", which changes when a row moves");
    }
    arrow::FieldVector fields;
    for (const std::string& name : known) fields.push_back(arrow::field(name, arrow::null()));
    return sql::UnknownColumn(input, fields);
  }
  return Status::OK();
}

/// Takes over the recorded order of the columns and spacing of the filter, which change no value.
void SpellAsRecorded(const Definition& recorded, Definition& definition) {
  if (std::ranges::is_permutation(recorded.columns, definition.columns)) {
    const std::vector<std::string> sql = definition.sql;
    for (size_t i = 0; i < sql.size(); ++i) {
      const auto place = std::ranges::find(recorded.columns, definition.columns[i]);
      definition.sql[place - recorded.columns.begin()] = sql[i];
    }
    definition.columns = recorded.columns;
  }
  if (sql::HaveSameTokens(recorded.filter, definition.filter)) definition.filter = recorded.filter;
}

/// Gives the definition what the table knows about the values in its columns.
void Inherit(const Definition& recorded, Definition& definition) {
  SpellAsRecorded(recorded, definition);
  definition.id = recorded.HasSameRule(definition) ? recorded.id : definition.HashOfRule();
  if (recorded.HasSameRule(definition)) definition.seals = recorded.seals;
  definition.doubt = DoubtAfter(recorded, definition);
  if (definition.is_sql() || !definition.Writes(recorded.name())) return;
  definition.stamp = recorded.stamp;
  definition.proven = recorded.proven;
}

Status AddGiven(const ComputedColumns& given, const Definitions& recorded,
                std::vector<Stage>& stages) {
  Stage stage{.given = &given};
  ARROW_ASSIGN_OR_RAISE(stage.definition, Define(given));
  for (const std::string& column : stage.definition.columns) {
    if (FindStage(stages, column).ok() ||
        std::ranges::count(stage.definition.columns, column) > 1) {
      return Status::Invalid("the column '", column, "' is defined twice");
    }
    if (const Definition* old = FindDefinition(recorded, column); old && !stage.recorded) {
      stage.recorded = *old;
    }
  }
  if (stage.recorded) Inherit(*stage.recorded, stage.definition);
  if (!stage.definition.is_sql() && stage.definition.stamp.empty()) {
    stage.definition.stamp = NewStampName(stage.definition.name(), recorded);
  }
  stages.push_back(std::move(stage));
  return Status::OK();
}

/// Moves a stage to `ordered`, after those that it needs. `path` has the stages that wait for it.
Result<size_t> PlaceStage(const std::vector<Stage>& stages, size_t next, std::vector<size_t>& path,
                          std::vector<Stage>& ordered) {
  Stage stage = stages[next];
  if (const auto placed = FindStage(ordered, stage.definition.name()); placed.ok()) return placed;
  if (const auto again = std::ranges::find(path, next); again != path.end()) {
    std::string circle;
    for (auto at = again; at != path.end(); ++at) {
      circle += "'" + stages[*at].definition.name() + "' needs ";
    }
    return Status::Invalid("computed columns cannot form a cycle, but ", circle, "'",
                           stage.definition.name(), "'");
  }
  path.push_back(next);
  for (const std::string& input : stage.inputs) {
    const Result<size_t> source = FindStage(stages, input);
    if (!source.ok()) continue;
    ARROW_ASSIGN_OR_RAISE(const size_t parent, PlaceStage(stages, *source, path, ordered));
    stage.ancestors.insert(parent);
    stage.ancestors.insert(ordered[parent].ancestors.begin(), ordered[parent].ancestors.end());
  }
  path.pop_back();
  ordered.push_back(std::move(stage));
  return ordered.size() - 1;
}

}  // namespace

Result<std::vector<Stage>> ArrangeStages(const Manifest& manifest,
                                         std::span<const ComputedColumns> computed) {
  ARROW_ASSIGN_OR_RAISE(const Definitions recorded, ReadDefinitions(manifest));
  std::vector<Stage> stages;
  for (const ComputedColumns& given : computed) {
    ARROW_RETURN_NOT_OK(AddGiven(given, recorded, stages));
  }
  for (const Definition& definition : recorded) {
    const auto is_given = [&](const std::string& name) { return FindStage(stages, name).ok(); };
    if (std::ranges::any_of(definition.columns, is_given)) continue;
    stages.push_back({.definition = definition, .recorded = definition});
  }
  std::vector<std::string> known = NamesOf(WithoutStamps(manifest.schema));
  for (const Stage& stage : stages) {
    for (const std::string& column : stage.definition.columns) {
      if (std::ranges::count(known, column) == 0) known.push_back(column);
    }
  }
  for (Stage& stage : stages) {
    Status status = stage.definition.Inputs(known).Value(&stage.inputs);
    if (status.ok() && stage.given != nullptr) status = CheckRepeatable(stage, manifest, known);
    ARROW_RETURN_NOT_OK(In(status, "computed column '", stage.definition.name(), "'"));
  }
  std::vector<Stage> ordered;
  std::vector<size_t> path;
  for (size_t i = 0; i < stages.size(); ++i) {
    ARROW_RETURN_NOT_OK(PlaceStage(stages, i, path, ordered));
  }
  return ordered;
}

Result<size_t> FindStage(std::span<const Stage> stages, const std::string& column) {
  Definitions all;
  for (size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].definition.Writes(column)) return i;
    all.push_back({.columns = stages[i].definition.columns});
  }
  return NotComputed(column, all);
}

}  // namespace pennon::table
