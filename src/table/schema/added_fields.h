// Adding fields to the structs that a table has. Until the commit, the new fields have provisional
// ids, which no table gives out. So they read as null, whatever other writers add meanwhile.
#pragma once

#include "table/commit/column_changes.h"

namespace pennon::table {

/// Whether it is a field that has a provisional id, or has one below it.
bool IsProvisional(const file::Field& field);
bool HasProvisionalFields(const file::Field& field);

/// Whether any of `given` is for the inside of one of the table's columns. It then has a name such
/// as `point.z`, or else that column's name and a struct of the fields to add.
bool AddsToAColumn(const file::Schema& table, const arrow::Schema& given);

/// The top-level columns that hold `given`, as they will be. Those that are new are provisional as
/// a whole. `declared` is as for `NewFields`.
Result<std::vector<file::Field>> GrownColumns(const Manifest& table, const arrow::Schema& given,
                                              bool declared);

/// Those of such columns that the table has, as it has them.
Result<std::vector<file::Field>> WithoutProvisionalFields(std::vector<file::Field> columns);

/// A struct with only the fields that are added to it, if there are any.
Result<file::Field> KeepOnlyNewFields(file::Field field);

/// Puts grown `columns` in the place of the head's, which must not have changed. `files` hold the
/// whole columns. The new fields are null in the fragments that get none.
Result<Change> GrowColumns(const Snapshot& head, std::vector<file::Field> columns,
                           std::span<const ColumnFile> files);

}  // namespace pennon::table
