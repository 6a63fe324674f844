#pragma once

#include "job/coordinator.h"

namespace pennon::job {

/// See `Dataset::RestoreColumns`.
Result<Outcome> RestoreColumns(const table::Snapshot& head, const table::Snapshot& old,
                               const std::vector<std::string>& columns,
                               const std::vector<std::string>& on, const StopCheck& stop);

}  // namespace pennon::job
