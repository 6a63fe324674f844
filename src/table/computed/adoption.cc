#include "table/computed/adoption.h"

#include <algorithm>

#include <arrow/type.h>

#include "table/commit/column_changes.h"
#include "table/commit/commit_note.h"
#include "table/computed/bound_definition.h"
#include "table/computed/checked_columns.h"
#include "table/computed/declare.h"
#include "table/computed/pipeline.h"
#include "table/schema/target_columns.h"

namespace pennon::table {
namespace {

constexpr auto kAdoption = "adopt_columns";

/// Those of `names` that only `other` has, as new columns.
Result<std::vector<file::Field>> MissingColumns(const Snapshot& head, const Snapshot& other,
                                                std::span<const std::string> names) {
  arrow::FieldVector missing;
  for (const std::string& name : names) {
    if (file::FindByName(head.schema().fields, name) != nullptr) continue;
    missing.push_back(file::FindByName(other.schema().fields, name)->ToArrow()->WithNullable(true));
  }
  if (missing.empty()) return std::vector<file::Field>();
  return NewFields(head.schema(), head.manifest().file_version, arrow::Schema(missing), true);
}

/// A stamp vouches for a value only in the type that it was computed in.
Status CheckSameTypes(const Snapshot& head, const Snapshot& other,
                      std::span<const std::string> names) {
  for (const std::string& name : names) {
    const file::Field* here = file::FindByName(head.schema().fields, name);
    const file::Field* there = file::FindByName(other.schema().fields, name);
    if (here == nullptr || there == nullptr || SpellType(*here) == SpellType(*there)) continue;
    return Status::Invalid("the computed column '", name, "' is ", *there->type,
                           " on the other branch, and ", *here->type, " here. Drop it here first");
  }
  return Status::OK();
}

Result<std::optional<Change>> Adoption(const Snapshot& head, const Snapshot& other,
                                       std::span<const std::string> columns,
                                       const Definitions& wanted) {
  ARROW_ASSIGN_OR_RAISE(auto missing, MissingColumns(head, other, columns));
  std::optional<Change> change;
  if (!missing.empty()) {
    ARROW_ASSIGN_OR_RAISE(change, MergeColumns(head, std::move(missing), {}));
  }
  ARROW_ASSIGN_OR_RAISE(const Definitions present, ReadDefinitions(head.manifest()));
  for (Definition definition : wanted) {
    const Definition* own = FindDefinition(present, definition.name());
    if (own && own->columns == definition.columns && own->stamp == definition.stamp) continue;
    definition.seals = {};
    const Snapshot so_far(head.storage(), head.naming(),
                          change ? change->manifest : head.manifest());
    ARROW_ASSIGN_OR_RAISE(Change declared, Declare(so_far, definition, {}));
    Status status = BoundDefinition::Make(definition, declared.manifest.schema).status();
    if (status.ok()) status = ArrangeStages(declared.manifest, {}).status();
    ARROW_RETURN_NOT_OK(
        In(status, "the definition of '", definition.name(), "' does not work here"));
    change = std::move(declared);
  }
  if (!change) return std::nullopt;
  // One change of the whole schema stands for all the steps.
  ARROW_ASSIGN_OR_RAISE(Change all, MergeSchema(head, change->manifest.schema, {}, {}));
  all.manifest.table_metadata = std::move(change->manifest.table_metadata);
  all.properties = CommitNote{.operation = kAdoption}.ToProperties();
  return all;
}

}  // namespace

Result<Snapshot> AdoptColumns(Snapshot head, const Snapshot& other,
                              std::span<const std::string> columns) {
  ARROW_RETURN_NOT_OK(In(ExistingFields(other.schema(), columns), "on the other branch"));
  ARROW_ASSIGN_OR_RAISE(Definitions wanted, ReadDefinitions(other.manifest()));
  const auto is_named = [&](const std::string& name) {
    return std::ranges::count(columns, name) > 0;
  };
  std::erase_if(
      wanted, [&](const Definition& each) { return std::ranges::none_of(each.columns, is_named); });
  for (const Definition& definition : wanted) {
    ARROW_RETURN_NOT_OK(CheckSameTypes(head, other, definition.columns));
    const auto left_out = std::ranges::find_if_not(definition.columns, is_named);
    if (left_out == definition.columns.end()) continue;
    return Status::Invalid("'", *left_out,
                           "' is computed together with them, so it must come along");
  }
  io::UncommittedFiles none;
  const auto derive = [&](const Snapshot& now) { return Adoption(now, other, columns, wanted); };
  return Commit(std::move(head), derive, none);
}

Status UndoAdoption(const Snapshot& before, const Snapshot& adopted) {
  ARROW_ASSIGN_OR_RAISE(const auto made_by, adopted.ReadTransaction());
  const bool is_own = made_by && CommitNote::Parse(made_by->properties).operation == kAdoption;
  if (adopted.version() == before.version() || !is_own) return Status::OK();
  const auto derive = [&](const Snapshot& head) -> Result<std::optional<Change>> {
    if (head.version() != before.version() + 1) return CommitConflict("the table has moved on");
    const auto drop = [&](file::Schema& schema) {
      schema = before.schema();
      return Status::OK();
    };
    ARROW_ASSIGN_OR_RAISE(Change change, Project(head, drop, false));
    change.manifest.table_metadata = before.manifest().table_metadata;
    return change;
  };
  io::UncommittedFiles none;
  return Commit(adopted, derive, none).status();
}

}  // namespace pennon::table
