#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace pennon::codec {

bool AllAscii(Bytes text);

/// Whether each of `count` strings, given by `count + 1` ascending offsets, is valid UTF-8.
bool AllValidUtf8(const uint8_t* bytes, const int64_t* offsets, int64_t count);

}  // namespace pennon::codec
