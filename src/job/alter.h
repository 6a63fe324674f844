// Changing a table's schema.
#pragma once

#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// Makes all the alterations in one commit. Paths are those before any of them.
Result<table::Snapshot> AlterColumns(const table::Snapshot& snapshot,
                                     std::span<const Alteration> alterations,
                                     const StopCheck& stop);

/// Removes columns or nested fields, and the indices on them. It writes no data.
Result<table::Snapshot> DropColumns(const table::Snapshot& snapshot,
                                    std::span<const std::string> names);

}  // namespace pennon::job
