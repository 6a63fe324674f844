// Converts between Arrow bitmaps and one byte a value.
#pragma once

#include <cstdint>

namespace pennon::codec {

/// Writes 0 or 1 for each of `count` bits, from bit `offset`.
void BitsToBytes(const uint8_t* bitmap, int64_t offset, int64_t count, uint8_t* bytes);

/// Writes `(count + 7) / 8` bytes, with a set bit for each byte that is not 0.
void BytesToBits(const uint8_t* bytes, int64_t count, uint8_t* bitmap);

}  // namespace pennon::codec
