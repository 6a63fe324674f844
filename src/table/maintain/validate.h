#pragma once

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Checks that the files which a version names are there and agree with it. It decodes no page.
Status Validate(const Snapshot& snapshot, const StopCheck& stop);

}  // namespace pennon::table
