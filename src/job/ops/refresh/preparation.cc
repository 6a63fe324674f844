#include "job/ops/refresh/preparation.h"

#include <arrow/type.h>

#include "job/state/job_record.h"
#include "table/computed/declare.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

/// What a version has of a definition.
struct Presence {
  std::optional<table::Definition> recorded;
  std::vector<file::Field> outputs;
  bool has_stamp = false;
};

Result<Presence> PresenceIn(const table::Snapshot& head, const table::Definition& definition) {
  ARROW_ASSIGN_OR_RAISE(const table::Definitions all, table::ReadDefinitions(head.manifest()));
  Presence presence;
  for (const std::string& column : definition.columns) {
    const table::Definition* recorded = table::FindDefinition(all, column);
    if (recorded != nullptr && !presence.recorded) presence.recorded = *recorded;
    const file::Field* field = file::FindByName(head.schema().fields, column);
    if (field != nullptr) presence.outputs.push_back(*field);
  }
  const file::Field* stamp = file::FindByName(head.schema().fields, definition.stamp);
  presence.has_stamp = stamp != nullptr;
  if (stamp == nullptr || table::IsStampField(*stamp)) return presence;
  return Status::Invalid("its stamps need the name of the column '", stamp->name, "'");
}

/// Why the table's record and stamps cannot say which of the existing values are right, if so.
std::string WhyUnaccountedFor(const Presence& presence, const table::Definition& definition) {
  const auto& recorded = presence.recorded;
  if (presence.outputs.size() < definition.columns.size()) return "only some of its columns exist";
  // A copy of a table by a scan has the stamps, and no record.
  if (!recorded) return presence.has_stamp ? "" : "it exists, and was never declared";
  return table::DoubtAfter(*recorded, definition);
}

/// The outputs in the order of the definition, numbered from 0; none if nothing tells their types.
Result<std::vector<file::Field>> DeclaredOutputs(const table::Snapshot& head,
                                                 const table::Stage& stage) {
  const table::Definition& definition = stage.definition;
  std::shared_ptr<arrow::Schema> schema = stage.given ? stage.given->output_schema : nullptr;
  if (!schema && definition.is_sql()) {
    ARROW_ASSIGN_OR_RAISE(const auto bound,
                          table::BoundDefinition::Make(definition, head.schema()));
    schema = bound.computation->schema();
  }
  if (!schema) return std::vector<file::Field>();
  arrow::FieldVector fields;
  for (const std::string& name : definition.columns) fields.push_back(schema->GetFieldByName(name));
  if (std::ranges::count(fields, nullptr) > 0 || std::ssize(fields) != schema->num_fields()) {
    return Status::Invalid("output_schema has ", Spell(schema->field_names()), ", and not ",
                           Spell(definition.columns));
  }
  // They are nullable whatever the schema says, since an append must be able to leave them out.
  return table::NewFields({}, head.manifest().file_version, arrow::Schema(fields), false);
}

Status CheckExisting(const table::Snapshot& head, const table::Stage& stage,
                     std::span<const file::Field> outputs) {
  const bool skips = stage.given && stage.given->options.on_error == OnError::kSkip;
  const bool is_typed = stage.given && stage.given->output_schema;
  ARROW_ASSIGN_OR_RAISE(const auto declared,
                        is_typed ? DeclaredOutputs(head, stage) : std::vector<file::Field>());
  for (const file::Field& output : outputs) {
    ARROW_RETURN_NOT_OK(table::ExistingFields(head.schema(), {&output.name, 1}));
    if (!output.nullable && (skips || !stage.definition.filter.empty())) {
      return Status::Invalid("'", output.name, "' must be nullable, for the rows that are ",
                             skips ? "skipped" : "outside the filter");
    }
    const file::Field* wanted = file::FindByName(declared, output.name);
    if (wanted == nullptr || table::SpellType(*wanted) == table::SpellType(output)) continue;
    return Status::Invalid("output_schema makes '", output.name, "' ", *wanted->type,
                           ", but it is ", *output.type,
                           ". Drop or cast the column, or choose another name");
  }
  return Status::OK();
}

Status CheckPermission(const std::string& doubt, const Presence& presence,
                       const table::Definition& definition, const Wishes& wishes) {
  const bool can_keep =
      !definition.is_sql() && presence.outputs.size() == definition.columns.size();
  if (wishes.force || (wishes.keep_values && can_keep)) return Status::OK();
  return Status::Invalid(doubt, ". Name it in ",
                         can_keep ? "keep_values to accept its values, or in " : "",
                         "force to overwrite ", can_keep ? "them" : "its values",
                         presence.recorded ? ", or undeclare it" : "");
}

}  // namespace

Wishes WishesFor(const table::Stage& stage, const RefreshOptions& options) {
  const table::Definition& definition = stage.definition;
  const auto is_in = [&](const std::vector<std::string>& names) {
    return std::ranges::any_of(names, std::bind_front(&table::Definition::Writes, &definition));
  };
  const bool keeps = is_in(options.keep_values);
  const bool only_code = definition.CodeHasChanged() && definition.doubt.empty() &&
                         stage.recorded->HasSameRule(definition);
  return {.filter = options.filter,
          .force = is_in(options.force),
          .keep_values = keeps && !only_code,
          .retry_failed = options.retry_failed,
          .accepts_code = keeps && only_code};
}

Status CheckWishes(const table::Stage& stage, const RefreshOptions& options) {
  const table::Definition& definition = stage.definition;
  const Wishes wishes = WishesFor(stage, options);
  const bool whole = options.filter.empty() && !options.limit;
  if (wishes.force && (wishes.keep_values || wishes.accepts_code)) {
    return Status::Invalid("it cannot be in both force and keep_values");
  }
  if (wishes.keep_values && definition.is_sql()) {
    return Status::Invalid("SQL is always recomputed, so it can be in force, not in keep_values");
  }
  if (wishes.keep_values && !whole) {
    return Status::Invalid(
        "keep_values takes no filter or limit, since the next refresh would overwrite the values "
        "that those leave out");
  }
  if (!definition.CodeHasChanged() || wishes.keep_values || wishes.accepts_code ||
      (wishes.force && whole)) {
    return Status::OK();
  }
  if (!stage.recorded->HasSameRule(definition)) {
    return Status::Invalid("rows may still have values that version '", definition.version,
                           "' gave with other code. Give a new version");
  }
  return Status::Invalid(
      "its code has changed, or a constant that it reads, and its version is still '",
      definition.version,
      "'. Give a new version to recompute it, or name it in keep_values if "
      "the change does not alter its results");
}

Result<std::optional<table::Change>> NextPreparation(const table::Snapshot& head,
                                                     const table::Stage& stage,
                                                     const Wishes& wishes) {
  table::Definition definition = stage.definition;
  ARROW_ASSIGN_OR_RAISE(const Presence presence, PresenceIn(head, definition));
  const auto& recorded = presence.recorded;
  ARROW_RETURN_NOT_OK(CheckExisting(head, stage, presence.outputs));
  const std::string doubt = WhyUnaccountedFor(presence, definition);
  if (!doubt.empty() && !presence.outputs.empty()) {
    ARROW_RETURN_NOT_OK(CheckPermission(doubt, presence, definition, wishes));
  }
  // The stamps still show whose inputs have changed, and so which values must not be accepted.
  if (!doubt.empty() && wishes.keep_values && presence.has_stamp && recorded &&
      recorded->stamp == definition.stamp) {
    if (recorded->columns == definition.columns) return std::nullopt;
    return table::Declare(head, std::move(definition), {});
  }
  if (!doubt.empty() && (recorded || presence.has_stamp)) {
    return table::Forget(head, recorded ? recorded->name() : definition.name());
  }
  if (recorded) return std::nullopt;

  definition.proven.clear();
  definition.doubt = wishes.keep_values && !presence.outputs.empty()
                         ? "a refresh with keep_values has yet to finish"
                         : "";
  std::vector<file::Field> missing;
  if (presence.outputs.size() < definition.columns.size()) {
    ARROW_ASSIGN_OR_RAISE(missing, DeclaredOutputs(head, stage));
    if (missing.empty() && presence.outputs.empty()) return std::nullopt;
    if (missing.empty()) {
      return Status::Invalid("only some of its columns exist, so the others need an output_schema");
    }
    std::erase_if(missing,
                  [&](auto& field) { return file::FindByName(presence.outputs, field.name); });
  }
  return table::Declare(head, std::move(definition), std::move(missing));
}

Result<table::Snapshot> ImaginePrepared(table::Snapshot head, const table::Stage& stage,
                                        const Wishes& wishes) {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(auto change, NextPreparation(head, stage, wishes));
    if (!change) return head;
    head = {head.storage(), head.naming(), std::move(change->manifest)};
  }
}

}  // namespace pennon::job
