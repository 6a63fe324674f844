// The columns that a caller wants to add to a table, or to overwrite in it.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

/// The fields for new columns. Unless `declared`, `schema` is that of a result, and all are
/// nullable.
Result<std::vector<file::Field>> NewFields(const file::Schema& table, file::Version version,
                                           const arrow::Schema& schema, bool declared);

Status CheckNamesAreFree(const file::Schema& table, std::span<const file::Field> fields);

/// The top-level fields of these names, which must be such that a job may overwrite them.
Result<std::vector<file::Field>> ExistingFields(const file::Schema& schema,
                                                std::span<const std::string> names);

/// The same for the columns in which these names lie, each once, if any name is that of a nested
/// field. Otherwise nothing.
Result<std::vector<file::Field>> ColumnsAround(const file::Schema& schema,
                                               std::span<const std::string> names);

/// Adds columns, or fields of structs, that are null in every row, and writes no data.
Result<Snapshot> AddNullColumns(const Snapshot& snapshot, const arrow::Schema& schema);

}  // namespace pennon::table
