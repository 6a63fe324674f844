// Finds the columns that Pennon 0.1.0 wrote so that Lance misreads them, or cannot read them.
#pragma once

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Fails as corrupt data if there are any, and names them all with their cures. It decodes the
/// pages that have null structs, and dictionaries with keys of 8 or 16 bits.
Status CheckNoColumnIsMisread(const Snapshot& snapshot, const StopCheck& stop);

}  // namespace pennon::table
