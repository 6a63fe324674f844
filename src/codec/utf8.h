#pragma once

#include <cstdint>

namespace pennon::codec {

/// Whether each of `count` strings, given by `count + 1` ascending offsets, is valid UTF-8.
bool AllValidUtf8(const uint8_t* bytes, const int64_t* offsets, int64_t count);

}  // namespace pennon::codec
