// The changes that add, cast, rename or drop columns.
#pragma once

#include "table/commit/commit.h"
#include "table/commit/indices.h"

namespace pennon::table {

/// New values for one of the head's fragments.
struct ColumnFile {
  int64_t fragment_id;
  const DataFile* file;
  /// The rows whose values changed. Needed only with stable row ids.
  const RowSet* changed;
};

/// In the metadata of a column that SQL computes. Lance gives a dropped column's id out
/// again, so nothing else tells it from a user's column that took its place.
inline constexpr std::string_view kSqlMark = "pennon:computed";

/// Removes the metadata that says what the columns are to the table that they came from: part of a
/// key, or computed. In the table that they are added to, it would be false.
Status RemoveTableMarks(std::vector<file::Field>& fields);

/// Adds `fields`, which are null in the fragments that get no file. They and the files number them
/// from 0, since the real ids depend on the head. A name that is taken is a conflict.
Result<Change> MergeColumns(const Snapshot& head, std::vector<file::Field> fields,
                            std::span<const ColumnFile> files);

/// Gives the head a `schema` with further fields. Each file takes the place of whatever holds its
/// fields, whose values must be the same. `real_ids` has the id for each number that the files
/// list.
Result<Change> MergeSchema(const Snapshot& head, file::Schema schema,
                           std::span<const ColumnFile> files,
                           const std::map<int32_t, int32_t>& real_ids);

/// The ids, parents first, that `MergeColumns` or `ReplaceColumns` will give `fields` unless
/// another writer adds a field first. A data file's own schema should have them: after its cast of
/// a nested field in format 2.0, Lance looks there for the columns of the structs around it.
std::vector<int32_t> ExpectedIds(const file::Schema& table, int32_t next_field_id,
                                 std::vector<file::Field> fields);

/// Edits names and nullability, or removes fields.
using Revise = std::function<Status(file::Schema& schema)>;

/// Refuses `fields`, which are casts of the top-level columns with their names, if the type of an
/// indexed field changes.
Status CheckCastKeepsIndices(const Manifest& manifest, std::vector<file::Field> fields);

/// As `MergeColumns`, but each field is a cast of the head's one with its name, and takes its place
/// in every fragment. The parts whose types stay keep their ids, and so their indexes.
Result<Change> ReplaceColumns(const Snapshot& head, std::vector<file::Field> fields,
                              std::span<const ColumnFile> files, const Revise& revise);

/// A change of the schema alone. `tightens` says that some field no longer allows nulls.
Result<Change> Project(const Snapshot& head, const Revise& revise, bool tightens);

}  // namespace pennon::table
