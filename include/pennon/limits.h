#pragma once

#include <cstdint>

#include "pennon/export.h"

namespace pennon {

/// 1 GiB, or a quarter of the memory of the machine or the container, if that is less.
PENNON_EXPORT int64_t DefaultMemoryLimit();

}  // namespace pennon
