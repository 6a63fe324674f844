#include "table/format/schema_rules.h"

#include <unordered_set>

#include <arrow/type.h>

#include "base/nesting.h"
#include "file/blob/form.h"
#include "file/key_marks.h"

namespace pennon::table {
namespace {

using file::Field;

Status CheckNamesAndIds(std::span<const Field> siblings, std::unordered_set<int32_t>& ids) {
  std::unordered_set<std::string_view> names;
  for (const Field& field : siblings) {
    if (!names.insert(field.name).second) {
      return Status::Invalid("two fields are named '", field.name, "'");
    }
    if (field.id < 0 || !ids.insert(field.id).second) {
      return Status::Invalid("field '", field.name, "' has a negative or repeated id");
    }
    ARROW_RETURN_NOT_OK(CheckNamesAndIds(field.children, ids));
  }
  return Status::OK();
}

Status CheckShape(const file::Schema& schema) {
  for (const Field& column : schema.fields) {
    if (column.name.find('.') != std::string::npos) {
      return Status::Invalid("the name of column '", column.name, "' has a dot");
    }
    // A scan gives each blob as a struct, which takes a level more than its bytes do.
    ARROW_RETURN_NOT_OK(CheckNesting({file::WithDescriptors(column).ToArrow()}));
  }
  std::unordered_set<int32_t> ids;
  return CheckNamesAndIds(schema.fields, ids);
}

/// A field that is marked as part of the primary key, and cannot be.
struct BadKey {
  /// Of the field, or of the list or packed struct that holds it: what an alteration can name.
  std::string path;
  std::string fault;
};

/// `inherited` is why the fields above rule a key out, or empty.
void FindBadKeys(const Field& field, const std::string& path, bool nameable,
                 const std::string& inherited, std::vector<BadKey>& found) {
  if (file::IsPrimaryKey(field)) {
    const std::string fault = !field.children.empty() ? "has fields of its own"
                              : !inherited.empty()    ? inherited
                              : field.nullable        ? "is nullable"
                                                      : "";
    if (!fault.empty()) found.push_back({path, "the primary key '" + field.name + "' " + fault});
  }
  if (field.children.empty()) return;
  const bool is_struct = field.logical_type == "struct";
  const bool repeats = !is_struct && field.type->id() != arrow::Type::FIXED_SIZE_LIST;
  const std::string below = !inherited.empty() ? inherited
                            : repeats          ? "lies in the list or map '" + field.name + "'"
                            : field.nullable   ? "lies in the nullable '" + field.name + "'"
                                               : "";
  nameable = nameable && is_struct && !field.is_leaf();
  for (const Field& child : field.children) {
    const bool plain = child.name.find('.') == std::string::npos;
    const std::string step = plain ? "." + child.name : ".`" + child.name + "`";
    FindBadKeys(child, nameable ? path + step : path, nameable, below, found);
  }
}

std::vector<BadKey> FindBadKeys(const file::Schema& schema) {
  std::vector<BadKey> found;
  for (const Field& column : schema.fields) FindBadKeys(column, column.name, true, "", found);
  return found;
}

}  // namespace

Status CheckSchema(const file::Schema& schema) {
  ARROW_RETURN_NOT_OK(CheckShape(schema));
  const std::vector<BadKey> keys = FindBadKeys(schema);
  if (keys.empty()) return Status::OK();
  return Status::Invalid(keys[0].fault,
                         ", which Lance does not allow. A field is part of that key by its "
                         "metadata lance-schema:unenforced-primary-key");
}

Status CheckStoredSchema(const file::Schema& schema) {
  if (const Status shape = CheckShape(schema); !shape.ok()) return Corrupt(shape.message());
  const std::vector<BadKey> keys = FindBadKeys(schema);
  if (keys.empty()) return Status::OK();
  std::string cure;
  std::unordered_set<std::string_view> named;
  for (const BadKey& key : keys) {
    if (!named.insert(key.path).second) continue;
    cure += (cure.empty() ? "{'path': '" : ", {'path': '") + key.path + "', 'primary_key': False}";
  }
  return Corrupt(keys[0].fault, ", so Lance cannot use the table. Repair it with alter_columns(",
                 cure, "), which removes the mark and keeps every value. To keep a key that has ",
                 "no nulls, set 'nullable': False instead");
}

}  // namespace pennon::table
