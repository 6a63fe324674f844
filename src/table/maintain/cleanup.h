#pragma once

#include "pennon/maintenance_options.h"
#include "table/maintain/job_sweep.h"

namespace pennon::table {

/// A cleanup with these options removes what nothing names if it was last written before this time.
std::chrono::system_clock::time_point UnverifiedBefore(const CleanupOptions& options);

/// Removes old versions, and the files in the folder of this one branch that no kept version, tag,
/// branch or running job needs. It reads everything before it removes anything, and removes nothing
/// if it meets what it does not understand. A failure part of the way leaves only unneeded files.
Result<CleanupStats> CleanUp(const Snapshot& snapshot, const CleanupOptions& options,
                             const IsJobRuledOut& is_ruled_out);

}  // namespace pennon::table
