#include "table/computed/recorded.h"

#include <algorithm>

#include "table/commit/column_changes.h"
#include "table/computed/bound_definition.h"
#include "table/computed/stamp.h"

namespace pennon::table {
namespace {

constexpr std::string_view kDefinitionKey = "pennon.computed.";
constexpr std::string_view kSealsKey = "pennon.sealed.";

/// Lance gives the id of a dropped field out again, unless a higher one is in use. So an id is
/// trusted only below that of a column which the definition writes, and which is still the same.
Status FollowForeignRenames(const file::Schema& schema, Definition& definition) {
  const auto with_id = [&](const Definition::Column& column) {
    const auto found = std::ranges::find(schema.fields, column.id, &file::Field::id);
    return found != schema.fields.end() && SpellValueType(*found) == column.type ? &*found
                                                                                 : nullptr;
  };
  int64_t trusted_below = 0;
  for (const Definition::Column& column : definition.recorded_columns) {
    const file::Field* field = with_id(column);
    const bool written = definition.Writes(column.name) || column.name == definition.stamp;
    if (written && field != nullptr && field->name == column.name) {
      trusted_below = std::max(trusted_below, column.id);
    }
  }
  file::Metadata new_names;
  std::vector<std::string> old_names;
  for (const Definition::Column& column : definition.recorded_columns) {
    old_names.push_back(column.name);
    const file::Field* field = column.id < trusted_below ? with_id(column) : nullptr;
    if (field != nullptr && file::FindByName(schema.fields, column.name) == nullptr) {
      new_names[column.name] = field->name;
    }
  }
  return new_names.empty() ? Status::OK() : definition.Rename(new_names, old_names);
}

bool HasAnyOutput(const file::Schema& schema, const Definition& definition) {
  return std::ranges::any_of(
      schema.fields, [&](const file::Field& field) { return definition.Writes(field.name); });
}

bool IsWhole(const Result<BoundDefinition>& bound) { return bound.ok() && bound->is_stored(); }

}  // namespace

void NoteDoubt(const file::Schema& schema, Definition& definition) {
  const auto& recorded = definition.recorded_columns;
  const file::Field* stamp = file::FindByName(schema.fields, definition.stamp);
  if (stamp == nullptr && !definition.is_sql()) {
    definition.doubt = "its stamps are gone";
    return;
  }
  // An overwrite numbers all fields anew, the stamp too.
  const auto old_stamp = std::ranges::find(recorded, definition.stamp, &Definition::Column::name);
  const bool ids_last =
      stamp != nullptr && old_stamp != recorded.end() && old_stamp->id == stamp->id;
  for (const Definition::Column& then : recorded) {
    const file::Field* now = file::FindByName(schema.fields, then.name);
    if (now == nullptr || !definition.Writes(then.name)) continue;
    if (definition.is_sql()
            ? !now->metadata.contains(kSqlMark)
            : SpellValueType(*now) != then.type || (ids_last && now->id != then.id)) {
      definition.doubt = "it was cast or replaced since it was computed";
    }
  }
}

Result<Definitions> ReadDefinitions(const Manifest& manifest) {
  Definitions definitions;
  for (const auto& [key, json] : manifest.table_metadata) {
    if (!key.starts_with(kDefinitionKey)) continue;
    ARROW_ASSIGN_OR_RAISE(Definition definition,
                          In(Definition::Parse(json), "the table's metadata '", key, "'"));
    ARROW_RETURN_NOT_OK(FollowForeignRenames(manifest.schema, definition));
    if (!HasAnyOutput(manifest.schema, definition)) continue;
    NoteDoubt(manifest.schema, definition);
    const auto seals =
        manifest.table_metadata.find(std::string(kSealsKey) + key.substr(kDefinitionKey.size()));
    if (seals != manifest.table_metadata.end()) definition.seals = Seals::Parse(seals->second);
    definitions.push_back(std::move(definition));
  }
  return definitions;
}

void WriteDefinitions(const Definitions& definitions, Manifest& next) {
  std::erase_if(next.table_metadata, [](const auto& entry) {
    return entry.first.starts_with(kDefinitionKey) || entry.first.starts_with(kSealsKey);
  });
  for (const Definition& each : definitions) {
    next.table_metadata[std::string(kDefinitionKey) + each.name()] = each.Serialize();
    if (each.seals.empty()) continue;
    next.table_metadata[std::string(kSealsKey) + each.name()] = each.seals.Serialize();
  }
}

const Definition* FindDefinition(const Definitions& definitions, std::string_view column) {
  const auto found = std::ranges::find_if(
      definitions, [&](const Definition& each) { return each.Writes(column); });
  return found == definitions.end() ? nullptr : &*found;
}

std::string NewStampName(std::string_view first_output, const Definitions& definitions) {
  std::string name = StampField(first_output).name;
  const auto is_taken_by = [&](const Definition& each) {
    return each.stamp == name && !each.Writes(first_output);
  };
  while (std::ranges::any_of(definitions, is_taken_by)) name += '_';
  return name;
}

Status PutDefinition(Definition definition, const file::Schema& schema, Definitions& definitions) {
  std::erase_if(definitions, [&](const Definition& each) {
    return std::ranges::any_of(each.columns, std::bind_front(&Definition::Writes, &definition));
  });
  ARROW_ASSIGN_OR_RAISE(const auto inputs, definition.Inputs(NamesOf(schema)));
  definition.recorded_columns.clear();
  for (const file::Field& field : schema.fields) {
    if (definition.Writes(field.name) || field.name == definition.stamp ||
        std::ranges::count(inputs, field.name) > 0) {
      definition.recorded_columns.push_back({field.name, field.id, SpellValueType(field)});
    }
  }
  definitions.push_back(std::move(definition));
  return Status::OK();
}

Change ChangeOfDefinitions(const Snapshot& head, const Definitions& definitions) {
  enum UpdateField : uint8_t { kTableMetadata = 7, kEntries = 1, kKey = 1, kValue = 2 };
  Manifest next = head.manifest();
  WriteDefinitions(definitions, next);
  const file::Metadata& before = head.manifest().table_metadata;
  proto::Writer updates;
  for (const auto& [key, value] : next.table_metadata) {
    if (const auto old = before.find(key); old != before.end() && old->second == value) continue;
    updates.Sub(kEntries, proto::Writer().Text(kKey, key).Text(kValue, value));
  }
  for (const auto& [key, value] : before) {
    if (!next.table_metadata.contains(key)) updates.Sub(kEntries, proto::Writer().Text(kKey, key));
  }
  return {std::move(next), Operation::kUpdateConfig,
          proto::Writer().Sub(kTableMetadata, updates).Finish()};
}

Result<Definitions> FollowSchemaChange(const Manifest& head, const file::Metadata& new_names,
                                       file::Schema& after) {
  ARROW_ASSIGN_OR_RAISE(Definitions before, ReadDefinitions(head));
  Definitions kept;
  file::Metadata renamed_stamps;
  for (Definition& definition : before) {
    const bool was_whole = IsWhole(BoundDefinition::Make(definition, head.schema));
    ARROW_RETURN_NOT_OK(definition.Rename(new_names, NamesOf(head.schema)));
    const auto field = std::ranges::find(after.fields, definition.stamp, &file::Field::name);
    const bool has_stamp = field != after.fields.end() && !definition.is_sql();
    if (!HasAnyOutput(after, definition)) {
      if (has_stamp) after.fields.erase(field);
      continue;
    }
    if (has_stamp) renamed_stamps[definition.stamp] = StampField(definition.name()).name;
    const Result<BoundDefinition> bound = BoundDefinition::Make(definition, after);
    if (was_whole && !IsWhole(bound)) {
      return Status::Invalid(
          "this would break the computed column '", definition.name(), "' (",
          bound.ok() ? "it needs all its columns, and its stamp" : bound.status().message(),
          "). Drop that too, or undeclare it first");
    }
    kept.push_back(std::move(definition));
  }
  // A stamp keeps its name if the new one is taken, as when two columns swap theirs.
  std::erase_if(renamed_stamps,
                [&](const auto& entry) { return file::FindByName(after.fields, entry.second); });
  for (file::Field& field : after.fields) {
    if (renamed_stamps.contains(field.name)) field.name = renamed_stamps[field.name];
  }
  for (Definition& definition : kept) {
    ARROW_RETURN_NOT_OK(renamed_stamps.empty() ? Status::OK()
                                               : definition.Rename(renamed_stamps, {}));
  }
  return kept;
}

}  // namespace pennon::table
