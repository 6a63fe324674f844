#pragma once

#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// As `table::AlterColumns`, with a job for the columns that are cast.
Result<table::Snapshot> AlterColumns(const table::Snapshot& snapshot,
                                     std::span<const Alteration> alterations,
                                     const StopCheck& stop);

}  // namespace pennon::job
