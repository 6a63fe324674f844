// Finding nested fields by their paths, and editing several in one pass over a schema.
#pragma once

#include <functional>
#include <optional>

#include "file/schema.h"
#include "sql/column_path.h"

namespace pennon::table {

/// Whether it is a list whose items are stored as fields, unlike a vector. A map is none.
bool IsListOfFields(const file::Field& field);

/// As `sql::ResolveColumn`, but a path may also lead through lists. The path that it gives names
/// their items, which `name` may leave out: `boxes.x` is `boxes.item.x`.
Result<sql::ColumnPath> ResolveFieldPath(const file::Schema& schema, const std::string& name);

/// The column or nested field of that name, or null.
const file::Field* FindField(std::span<const file::Field> columns, const std::string& name);

class FieldPaths {
 public:
  struct Entry {
    sql::ColumnPath path;
    /// Its place among the names that were resolved.
    size_t index;
  };

  /// Each name must be that of a stored column or nested field, and none may come twice.
  static Result<FieldPaths> Resolve(const file::Schema& schema, std::span<const std::string> names);

  std::span<const Entry> entries() const { return entries_; }

  /// The top-level columns in which the paths lie.
  Result<std::vector<file::Field>> Columns(const file::Schema& schema) const;

  /// May change the field, or reset it to remove it.
  using Edit = std::function<Status(const Entry& entry, std::optional<file::Field>& field)>;

  /// Calls `edit` for the field at each path, children before their parents, and updates the types
  /// of the parents. Paths go by the names before any edit. A missing field is a conflict. After a
  /// failure, `columns` are of no use.
  Status Apply(std::vector<file::Field>& columns, const Edit& edit) const;

 private:
  /// Sorted by path.
  std::vector<Entry> entries_;
};

}  // namespace pennon::table
