// Making columns computed, and plain again.
#pragma once

#include "table/computed/recorded.h"

namespace pennon::table {

/// Records a definition, and adds those of its `fields` that the head lacks, as nulls. They are its
/// outputs, or none if all exist; a function also gets its stamp.
Result<Change> Declare(const Snapshot& head, Definition definition,
                       std::vector<file::Field> fields);

/// Drops the definition of a column, if it has one, and the stamp of that name, if there is one.
/// Gives nothing if there is neither.
Result<std::optional<Change>> Forget(const Snapshot& head, const std::string& column);

/// Refuses a column that is not computed.
Result<Snapshot> Undeclare(const Snapshot& snapshot, const std::string& column);

/// The error for a name that none of `definitions` computes.
Status NotComputed(const std::string& column, const Definitions& definitions);

}  // namespace pennon::table
