#pragma once

#include <cstdint>

#include "pennon/export.h"

namespace pennon {

/// 1 GiB, or a quarter of what the process's container may use, if that is less.
PENNON_EXPORT int64_t DefaultMemoryLimit();

}  // namespace pennon
