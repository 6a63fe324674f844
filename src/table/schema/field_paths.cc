#include "table/schema/field_paths.h"

#include <algorithm>

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "file/fields_by_name.h"
#include "table/format/row_numbers.h"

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

/// The field as paths see it: a list is a struct of its item, and of that item's own fields.
std::shared_ptr<arrow::Field> AsStructs(const file::Field& field) {
  if (field.is_leaf() || field.logical_type == "map") return field.ToArrow();
  arrow::FieldVector children;
  for (const file::Field& child : field.children) children.push_back(AsStructs(child));
  if (IsListOfFields(field) && children[0]->type()->id() == arrow::Type::STRUCT) {
    const std::shared_ptr<arrow::Field> item = children[0];
    std::ranges::copy_if(item->type()->fields(), std::back_inserter(children),
                         [&](const auto& inner) { return inner->name() != item->name(); });
  }
  return arrow::field(field.name, arrow::struct_(children));
}

/// Whether `path` names a field below the struct `parent`.
bool Leads(const file::Field& parent, std::span<const std::string> path) {
  if (path.empty()) return true;
  const file::Field* child = file::FindByName(parent.children, path[0]);
  return parent.logical_type == "struct" && child != nullptr && Leads(*child, path.subspan(1));
}

Result<sql::ColumnPath> ResolveAmong(const file::FieldsByName& columns, const arrow::Schema& view,
                                     const std::string& name) {
  if (std::ranges::count(kRowNumberNames, name) > 0 && columns.Find(name) == nullptr) {
    return Status::Invalid("'", name, "' is not a stored column");
  }
  ARROW_ASSIGN_OR_RAISE(sql::ColumnPath path, sql::ResolveColumn(name, view));
  const file::Field* field = columns.Find(path[0]);
  for (auto step = path.begin() + 1; step != path.end() && !field->is_leaf(); ++step) {
    if (IsListOfFields(*field) && *step != field->children[0].name) {
      step = path.insert(step, field->children[0].name);
    } else if (IsListOfFields(*field) && Leads(field->children[0], {step, path.end()})) {
      return Status::Invalid("'", name, "' could be two fields, since the items of '", field->name,
                             "' have a field '", *step, "'. For that one, write '", *step,
                             "' twice; for the items, leave it out");
    }
    field = file::FindByName(field->children, *step);
  }
  return path;
}

arrow::Schema ViewOf(std::span<const file::Field> columns) {
  arrow::FieldVector fields;
  for (const file::Field& column : columns) fields.push_back(AsStructs(column));
  return arrow::Schema(std::move(fields));
}

}  // namespace

bool IsListOfFields(const file::Field& field) {
  return !field.is_leaf() && field.logical_type != "map" && arrow::is_list(field.type->id());
}

Result<sql::ColumnPath> ResolveFieldPath(const file::Schema& schema, const std::string& name) {
  return ResolveAmong(file::FieldsByName(schema.fields), ViewOf(schema.fields), name);
}

const file::Field* FindField(std::span<const file::Field> columns, const std::string& name) {
  const file::Field* field = file::FindByName(columns, name);
  if (field != nullptr || name.find('.') == std::string::npos) return field;
  const auto path = ResolveAmong(file::FieldsByName(columns), ViewOf(columns), name);
  if (!path.ok()) return nullptr;
  for (const std::string& step : *path) {
    field = file::FindByName(columns, step);
    if (field == nullptr) return nullptr;
    columns = field->children;
  }
  return field;
}

Result<FieldPaths> FieldPaths::Resolve(const file::Schema& schema,
                                       std::span<const std::string> names) {
  if (names.empty()) return Status::Invalid("no column is named");
  const file::FieldsByName columns(schema.fields);
  const arrow::Schema view = ViewOf(schema.fields);
  FieldPaths resolved;
  for (size_t i = 0; i < names.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(sql::ColumnPath path, ResolveAmong(columns, view, names[i]));
    resolved.entries_.push_back({std::move(path), i});
  }
  std::ranges::sort(resolved.entries_, {}, &Entry::path);
  const auto twice = std::ranges::adjacent_find(resolved.entries_, {}, &Entry::path);
  if (twice == resolved.entries_.end()) return resolved;
  return Status::Invalid("'", names[twice->index], "' is listed twice");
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
