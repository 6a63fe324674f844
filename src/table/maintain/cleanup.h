#pragma once

#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Removes old versions, and the files under the table's own root that no kept version, tag, branch
/// or running job needs. It reads everything before it removes anything, and removes nothing if it
/// meets what it does not understand. A failure part of the way leaves only unneeded files.
Result<CleanupStats> CleanUp(const Snapshot& snapshot, const CleanupOptions& options);

}  // namespace pennon::table
