#pragma once

#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::table {

struct Compacted {
  Snapshot snapshot;
  CompactionMetrics metrics;
};

/// Rewrites small and wasteful fragments, with one commit or none. A group of fragments that other
/// writers touch meanwhile is left as they made it; if that is so for all, it is a conflict.
Result<Compacted> Compact(const Snapshot& snapshot, const CompactionOptions& options);

}  // namespace pennon::table
