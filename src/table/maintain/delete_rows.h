#pragma once

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

struct Deleted {
  Snapshot snapshot;
  int64_t rows = 0;
};

/// Deletes the rows that match, wherever other writers move them meanwhile. Rows that are appended
/// meanwhile stay. If none matches, nothing is committed.
Result<Deleted> DeleteRows(const Snapshot& snapshot, const std::string& predicate,
                           const StopCheck& stop);

}  // namespace pennon::table
