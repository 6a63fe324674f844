#pragma once

#include "table/read/projection.h"

namespace pennon::table {

/// The inputs that decide whether a row is stale. Thread-safe.
class CheckedColumns {
 public:
  CheckedColumns() = default;
  explicit CheckedColumns(Projection projection);
  static Result<CheckedColumns> Named(const file::Schema& schema,
                                      std::span<const std::string> names);

  const Projection& projection() const { return projection_; }
  /// Stands for their types and the names of their fields, which give the same bytes a meaning.
  uint64_t types() const { return types_; }

  /// What a stamp holds, for each row of a batch that `projection()` has read.
  Result<std::vector<uint64_t>> Hash(const arrow::RecordBatch& rows) const;

 private:
  Projection projection_;
  uint64_t types_ = 0;
};

/// In Lance's words, with those of any children.
std::string SpellType(const file::Field& field);
/// The same, but equal for all the ways of storing the same values, such as the kinds of list.
std::string SpellValueType(const file::Field& field);

}  // namespace pennon::table
