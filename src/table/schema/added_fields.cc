#include "table/schema/added_fields.h"

#include <algorithm>

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include "file/formats.h"
#include "sql/mentions.h"
#include "sql/syntax/lexer.h"
#include "table/computed/recorded.h"
#include "table/format/lancedb_columns.h"
#include "table/format/schema_rules.h"
#include "table/schema/field_paths.h"
#include "table/schema/target_columns.h"

namespace pennon::table {
namespace {

/// Above all that `Manifest::NextFieldId` allows.
constexpr int32_t kFirstProvisionalId = 1 << 30;

file::Field* ChildNamed(std::vector<file::Field>& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &file::Field::name);
  return found == fields.end() ? nullptr : &*found;
}

/// Whether both are structs, or lists of structs at the same depth.
bool AreAlikeStructs(const file::Field& field, const arrow::DataType& given) {
  if (IsListOfFields(field) && arrow::is_list(given.id())) {
    return AreAlikeStructs(field.children[0], *given.field(0)->type());
  }
  return field.logical_type == "struct" && !field.is_blob() && given.id() == arrow::Type::STRUCT;
}

class Grower {
 public:
  Grower(const Manifest& table, bool declared) : table_(table), declared_(declared) {}

  Status Add(const std::shared_ptr<arrow::Field>& given) {
    const std::string& name = given->name();
    sql::ColumnPath parents;
    std::shared_ptr<arrow::Field> field = given;
    const size_t dot = name.rfind(name.ends_with('`') ? ".`" : ".");
    if (dot != std::string::npos) {
      ARROW_ASSIGN_OR_RAISE(parents, ResolveFieldPath(table_.schema, name.substr(0, dot)));
      std::string_view own = std::string_view(name).substr(dot + 1);
      const auto bare = own.starts_with('`') ? sql::TakeQuoted(own) : std::nullopt;
      field = given->WithName(bare && own.empty() ? *bare : name.substr(dot + 1));
    }
    const std::string& top = parents.empty() ? name : parents[0];
    const file::Field* old = file::FindByName(table_.schema.fields, top);
    if (old != nullptr && ChildNamed(columns_, top) == nullptr) {
      ARROW_RETURN_NOT_OK(CheckMayGrow(*old));
      columns_.push_back(*old);
    }
    return In(AddBelow(columns_, parents, *field), "adding '", name, "'");
  }

  Result<std::vector<file::Field>> Finish() && {
    ARROW_RETURN_NOT_OK(CheckSchema({columns_}));
    ARROW_RETURN_NOT_OK(file::CheckStorable(columns_, table_.file_version));
    return std::move(columns_);
  }

 private:
  Status CheckMayGrow(const file::Field& column) const {
    if (table_.file_version < file::Version::k2_2) {
      return Status::NotImplemented("Lance adds fields to a struct such as '", column.name,
                                    "' only in format 2.2, and the table is in ",
                                    file::ToString(table_.file_version));
    }
    ARROW_ASSIGN_OR_RAISE(const Definitions definitions, ReadDefinitions(table_));
    if (FindDefinition(definitions, column.name) != nullptr) {
      return Status::Invalid("'", column.name, "' is computed, so it cannot get another field");
    }
    const ColumnEdit edit{column.name, ColumnEdit::Kind::kCast, true};
    return CheckLanceDbAllowsEdits(table_.schema, {&edit, 1});
  }

  /// `parents` lead from `siblings` to the struct that gets `given`.
  Status AddBelow(std::vector<file::Field>& siblings, std::span<const std::string> parents,
                  const arrow::Field& given) {
    file::Field* field = ChildNamed(siblings, parents.empty() ? given.name() : parents[0]);
    if (field == nullptr && parents.empty()) return Append(given, siblings);
    if (field == nullptr) return Status::Invalid("'", parents[0], "' is not a stored field");
    if (parents.empty() && !AreAlikeStructs(*field, *given.type())) {
      return Status::Invalid("the table already has '", field->name,
                             "'; update_columns overwrites it");
    }
    return Grow(*field, parents, given);
  }

  /// `parents` begins with `field`, or else `given` stands for `field` itself.
  Status Grow(file::Field& field, std::span<const std::string> parents, const arrow::Field& given) {
    if (IsListOfFields(field) && field.type->id() == arrow::Type::FIXED_SIZE_LIST) {
      return Status::NotImplemented("Lance could not read a field that is added inside '",
                                    field.name, "', which is a list of a fixed size");
    }
    if (IsListOfFields(field) && parents.size() <= 1) {
      ARROW_RETURN_NOT_OK(
          Grow(field.children[0], parents, parents.empty() ? *given.type()->field(0) : given));
    } else if (field.is_leaf() || (field.logical_type != "struct" && !IsListOfFields(field))) {
      return Status::Invalid("'", field.name, "' is no struct whose fields are stored one by one");
    } else if (!parents.empty()) {
      ARROW_RETURN_NOT_OK(AddBelow(field.children, parents.subspan(1), given));
    } else if (given.type()->num_fields() == 0) {
      return Status::Invalid("there is no field to add");
    } else {
      for (const auto& child : given.type()->fields()) {
        ARROW_RETURN_NOT_OK(AddBelow(field.children, {}, *child));
      }
    }
    return field.UpdateType();
  }

  Status Append(const arrow::Field& given, std::vector<file::Field>& siblings) {
    ARROW_ASSIGN_OR_RAISE(
        auto fields, NewFields({}, table_.file_version, arrow::Schema({given.Copy()}), declared_));
    if (!fields[0].nullable) return Status::Invalid("'", given.name(), "' must be nullable");
    next_id_ = file::AssignIds(fields, next_id_);
    siblings.push_back(std::move(fields[0]));
    return Status::OK();
  }

  const Manifest& table_;
  const bool declared_;
  int32_t next_id_ = kFirstProvisionalId;
  std::vector<file::Field> columns_;
};

/// Adds the id of every field, as it was and as it is now, to `real_ids`.
void SettleIds(file::Field& field, int32_t& next_id, std::map<int32_t, int32_t>& real_ids) {
  const int32_t id = IsProvisional(field) ? next_id++ : field.id;
  real_ids[std::exchange(field.id, id)] = id;
  for (file::Field& child : field.children) SettleIds(child, next_id, real_ids);
}

/// Adds the fields of `grown` that are at or above `first_new`. All else stays as `now` has it, so
/// that another writer's renames stand.
Status AddNewFields(const std::vector<file::Field>& grown, int32_t first_new,
                    std::vector<file::Field>& now) {
  for (const file::Field& field : grown) {
    if (field.id >= first_new) {
      if (ChildNamed(now, field.name) != nullptr) {
        return CommitConflict("another writer added a column named '", field.name, "'");
      }
      now.push_back(field);
      continue;
    }
    const auto same = std::ranges::find(now, field.id, &file::Field::id);
    if (same == now.end()) return CommitConflict("another writer dropped '", field.name, "'");
    if (same->is_leaf()) continue;
    ARROW_RETURN_NOT_OK(AddNewFields(field.children, first_new, same->children));
    ARROW_RETURN_NOT_OK(same->UpdateType());
  }
  return Status::OK();
}

}  // namespace

bool IsProvisional(const file::Field& field) { return field.id >= kFirstProvisionalId; }

bool HasProvisionalFields(const file::Field& field) {
  return IsProvisional(field) || std::ranges::any_of(field.children, HasProvisionalFields);
}

bool AddsToAColumn(const file::Schema& table, const arrow::Schema& given) {
  const auto is_inside = [&](const std::shared_ptr<arrow::Field>& field) {
    const bool dotted = field->name().find('.') != std::string::npos;
    if (!dotted && !arrow::is_nested(field->type()->id())) return false;
    const file::Field* column = file::FindByName(table.fields, sql::TopOfPath(field->name()).name);
    return column != nullptr && (dotted || AreAlikeStructs(*column, *field->type()));
  };
  return std::ranges::any_of(given.fields(), is_inside);
}

Result<std::vector<file::Field>> GrownColumns(const Manifest& table, const arrow::Schema& given,
                                              bool declared) {
  Grower grower(table, declared);
  for (const auto& field : given.fields()) ARROW_RETURN_NOT_OK(grower.Add(field));
  return std::move(grower).Finish();
}

Result<std::vector<file::Field>> WithoutProvisionalFields(std::vector<file::Field> columns) {
  std::erase_if(columns, IsProvisional);
  for (file::Field& field : columns) {
    if (!HasProvisionalFields(field)) continue;
    ARROW_ASSIGN_OR_RAISE(field.children, WithoutProvisionalFields(std::move(field.children)));
    ARROW_RETURN_NOT_OK(field.UpdateType());
  }
  return columns;
}

Result<file::Field> KeepOnlyNewFields(file::Field field) {
  if (IsProvisional(field) || !HasProvisionalFields(field)) return field;
  std::erase_if(field.children, std::not_fn(HasProvisionalFields));
  for (file::Field& child : field.children) {
    ARROW_ASSIGN_OR_RAISE(child, KeepOnlyNewFields(std::move(child)));
  }
  ARROW_RETURN_NOT_OK(field.UpdateType());
  return field;
}

Result<Change> GrowColumns(const Snapshot& head, std::vector<file::Field> columns,
                           std::span<const ColumnFile> files) {
  ARROW_ASSIGN_OR_RAISE(const int32_t first_new, head.manifest().NextFieldId());
  int32_t next_id = first_new;
  std::map<int32_t, int32_t> real_ids;
  for (file::Field& column : columns) SettleIds(column, next_id, real_ids);
  file::Schema schema = head.schema();
  ARROW_RETURN_NOT_OK(AddNewFields(columns, first_new, schema.fields));
  return MergeSchema(head, std::move(schema), files, real_ids);
}

}  // namespace pennon::table
