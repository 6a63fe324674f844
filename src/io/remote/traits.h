#pragma once

#include "io/store.h"

namespace pennon::io {

inline constexpr Traits kRemoteTraits = {
    .max_gap = 256 << 10, .max_request = 8 << 20, .remote = true};

}  // namespace pennon::io
