#pragma once

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Checks a version's manifest as a commit would, and that the files which it names are there and
/// agree with it. It decodes no page.
Status Validate(const Snapshot& snapshot, const StopCheck& stop);

}  // namespace pennon::table
