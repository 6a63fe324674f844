#pragma once

#include "pennon/refresh_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// See `pennon::Refresh`.
Result<std::vector<Refreshed>> Refresh(table::Snapshot head,
                                       std::span<const ComputedColumns> computed,
                                       const RefreshOptions& options);

}  // namespace pennon::job
