#include "table/schema/field_paths.h"

#include <algorithm>

#include "file/fields_by_name.h"
#include "table/read/projection.h"

namespace pennon::table {
namespace {

using Entries = std::span<const FieldPaths::Entry>;

/// All of `entries` lead to `fields` by their first `depth` names, and go on from there.
Status ApplyBelow(std::vector<file::Field>& fields, Entries entries, size_t depth,
                  const FieldPaths::Edit& edit) {
  const auto name = [depth](const FieldPaths::Entry& entry) -> const std::string& {
    return entry.path[depth];
  };
  const file::FieldsByName present(fields);
  for (const FieldPaths::Entry& entry : entries) {
    if (present.Find(name(entry)) != nullptr) continue;
    return CommitConflict("another writer renamed or dropped '", name(entry), "'");
  }
  for (file::Field& old : std::exchange(fields, {})) {
    const Entries here = std::ranges::equal_range(entries, old.name, {}, name);
    const bool named = !here.empty() && here[0].path.size() == depth + 1;
    if (const Entries below = here.subspan(named ? 1 : 0); !below.empty()) {
      if (old.is_leaf()) {
        return Status::Invalid("'", old.name,
                               "' is stored as one value, and cannot be changed in part");
      }
      ARROW_RETURN_NOT_OK(ApplyBelow(old.children, below, depth + 1, edit));
      if (old.children.empty()) {
        return Status::Invalid("'", old.name, "' would have no fields left; drop it whole");
      }
      ARROW_RETURN_NOT_OK(old.UpdateType());
    }
    std::optional<file::Field> field = std::move(old);
    if (named) ARROW_RETURN_NOT_OK(edit(here[0], field));
    if (field) fields.push_back(*std::move(field));
  }
  return Status::OK();
}

}  // namespace

Result<FieldPaths> FieldPaths::Resolve(const file::Schema& schema,
                                       std::span<const std::string> names) {
  if (names.empty()) return Status::Invalid("no column is named");
  ARROW_ASSIGN_OR_RAISE(auto paths, ResolveColumns(schema, names));
  const file::FieldsByName columns(schema.fields);
  FieldPaths resolved;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (columns.Find(paths[i][0]) == nullptr) {
      return Status::Invalid("'", names[i], "' is not a stored column");
    }
    resolved.entries_.push_back({std::move(paths[i]), i});
  }
  std::ranges::sort(resolved.entries_, {}, &Entry::path);
  return resolved;
}

Result<std::vector<file::Field>> FieldPaths::Columns(const file::Schema& schema) const {
  std::vector<sql::ColumnPath> tops;
  for (const Entry& entry : entries_) tops.push_back({entry.path[0]});
  return file::Project(schema.fields, tops);
}

Status FieldPaths::Apply(std::vector<file::Field>& columns, const Edit& edit) const {
  return ApplyBelow(columns, entries_, 0, edit);
}

}  // namespace pennon::table
