// Changing a table's schema.
#pragma once

#include "pennon/maintenance_options.h"
#include "table/commit/column_changes.h"

namespace pennon::table {

/// Gives the change that puts cast columns, which lie in `files`, in the place of the old ones.
using CommitCast =
    std::function<Result<Change>(const Snapshot& head, const std::vector<file::Field>& fields,
                                 std::span<const ColumnFile> files)>;

/// Rewrites these top-level columns in their new types, and commits what `commit` gives.
using RunCast = std::function<Result<Snapshot>(const std::shared_ptr<arrow::Schema>& columns,
                                               const CommitCast& commit)>;

/// Makes all the alterations in one commit. Paths are those before any of them.
Result<Snapshot> AlterColumns(const Snapshot& snapshot, std::span<const Alteration> alterations,
                              const RunCast& run_cast, const StopCheck& stop);

/// Removes columns or nested fields, and the indices on them. It writes no data.
Result<Snapshot> DropColumns(const Snapshot& snapshot, std::span<const std::string> names);

}  // namespace pennon::table
