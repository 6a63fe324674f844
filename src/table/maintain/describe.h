#pragma once

#include "pennon/table_options.h"
#include "table/snapshot.h"

namespace pennon::table {

Result<TableLayout> Describe(const Snapshot& snapshot, const StopCheck& stop);

}  // namespace pennon::table
