#include "table/computed/bound_definition.h"

#include "file/row_hashes.h"
#include "table/commit/history.h"
#include "table/computed/stamp.h"

namespace pennon::table {
namespace {

Status BindTargets(const file::Schema& schema, BoundDefinition& bound) {
  const Definition& definition = bound.definition;
  std::vector<sql::ColumnPath> paths;
  std::vector<file::Field> outputs;
  for (const std::string& name : definition.columns) {
    const file::Field* field = file::FindByName(schema.fields, name);
    if (field == nullptr) return Status::OK();
    outputs.push_back(*field);
    paths.push_back({name});
  }
  if (!definition.is_sql()) {
    const file::Field* stamp = file::FindByName(schema.fields, definition.stamp);
    if (stamp == nullptr || !IsStampField(*stamp)) return Status::OK();
    paths.push_back({definition.stamp});
  }
  bound.outputs = std::move(outputs);
  return Projection::Nested(schema, paths, file::BlobForm::kValues).Value(&bound.stored);
}

Status BindInputs(const file::Schema& schema, BoundDefinition& bound) {
  const Definition& definition = bound.definition;
  ARROW_ASSIGN_OR_RAISE(bound.filter, Filter::Bind(definition.filter, schema));
  if (!definition.is_sql()) {
    ARROW_RETURN_NOT_OK(In(CheckedColumns::Named(schema, definition.read_columns), "read_columns"));
    for (const Definition::Proven& rule : definition.proven) {
      if (rule.checked_columns == definition.checked_columns) continue;
      Result<CheckedColumns> earlier = CheckedColumns::Named(schema, rule.checked_columns);
      bound.checked_earlier[IdInStamps(rule.id)] =
          earlier.ok() ? std::optional(*std::move(earlier)) : std::nullopt;
    }
    return In(CheckedColumns::Named(schema, definition.checked_columns), "track")
        .Value(&bound.checked);
  }
  SqlColumns columns;
  for (size_t i = 0; i < definition.sql.size(); ++i) {
    columns.emplace_back(definition.columns[i], definition.sql[i]);
  }
  ARROW_ASSIGN_OR_RAISE(bound.computation, Computation::Bind(columns, schema, {}, bound.outputs));
  ARROW_ASSIGN_OR_RAISE(Projection inputs, Projection::Nested(schema, bound.computation->inputs()));
  bound.checked = CheckedColumns(std::move(inputs));
  return Status::OK();
}

}  // namespace

Result<BoundDefinition> BoundDefinition::Make(Definition definition, const file::Schema& schema) {
  BoundDefinition bound{.definition = std::move(definition)};
  ARROW_RETURN_NOT_OK(BindTargets(schema, bound));
  ARROW_RETURN_NOT_OK(BindInputs(schema, bound));
  const auto add = [&](std::span<const file::Field> fields) {
    for (const file::Field& top : fields) {
      top.ForEach([&](const file::Field& field) { bound.field_ids.push_back(field.id); });
    }
  };
  add(bound.checked.projection().fields());
  if (bound.filter) add(bound.filter->fields());
  add(bound.stored.fields());
  return bound;
}

Result<uint64_t> BoundDefinition::DigestOf(const FragmentEntry& entry) const {
  ARROW_ASSIGN_OR_RAISE(const uint64_t files, entry.HashOfFiles(field_ids));
  const uint64_t keeps_edits = definition.keeps_edits ? 1 : 0;
  return file::HashOf(std::array{definition.id, keeps_edits, checked.types(), files}) &
         ~uint64_t{1};
}

Result<std::optional<Seals::Seal>> BoundDefinition::SealOf(const FragmentEntry& entry) const {
  if (!is_stored() || definition.seals.empty()) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const uint64_t digest, DigestOf(entry));
  return definition.seals.Find(digest);
}

Status BoundDefinition::InheritSeal(std::span<const FragmentEntry> sources,
                                    const FragmentEntry& made) {
  Seals::Seal common;
  for (const FragmentEntry& entry : sources) {
    ARROW_ASSIGN_OR_RAISE(const auto seal, SealOf(entry));
    if (!seal) return Status::OK();
    common.has_exceptions = common.has_exceptions || seal->has_exceptions;
  }
  ARROW_ASSIGN_OR_RAISE(const uint64_t digest, DigestOf(made));
  definition.seals.Add(digest, common);
  return Status::OK();
}

Result<bool> BoundDefinition::HasValuesIn(const FragmentEntry& entry) const {
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  return fragment.Signature(IdsOf(stored.fields())) != fragment.Signature({});
}

Status BoundDefinition::CarrySeals(const Snapshot& head) {
  // Beyond this many versions, reading the log may cost more than reading the rows.
  constexpr int64_t kMostVersions = 1000;
  const int64_t since = head.version() - definition.seals.version;
  if (definition.seals.empty() || since <= 1 || since > kMostVersions) return Status::OK();
  bool worth_a_look = false;
  for (const FragmentEntry& entry : head.manifest().fragments) {
    ARROW_ASSIGN_OR_RAISE(const auto seal, SealOf(entry));
    if (!seal && !worth_a_look) ARROW_RETURN_NOT_OK(HasValuesIn(entry).Value(&worth_a_look));
  }
  if (!worth_a_look) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto start, head.AtIfPresent(definition.seals.version + 1));
  if (!start) return Status::OK();
  History history(*start);
  Status status = history.AdvanceTo(head);
  if (!status.ok() && KindOf(status) != ErrorKind::kCommitConflict) return status;
  for (const Relocation& compaction : history.relocations()) {
    for (const FragmentEntry& entry : compaction.after) {
      ARROW_RETURN_NOT_OK(InheritSeal(compaction.before, entry));
    }
  }
  return Status::OK();
}

}  // namespace pennon::table
