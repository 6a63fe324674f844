// Kernels that turn repetition and definition levels into Arrow's validity bitmaps and offsets.
//
// A mask is a bitmap in whole 64-bit words, least significant bit first. Its bits past `count` are
// zero, in what these functions take and in what they give.
#pragma once

#include <cstdint>

namespace pennon::codec {

constexpr int64_t MaskWords(int64_t count) { return (count + 63) / 64; }

/// The largest level, or 0 if there is none.
uint16_t MaxLevel(const uint16_t* levels, int64_t count);

/// How many levels lie between `low` and `high`, both included.
int64_t CountLevels(const uint16_t* levels, int64_t count, uint16_t low, uint16_t high);

/// Sets bit i exactly if `low <= levels[i] <= high`.
void MaskLevels(const uint16_t* levels, int64_t count, uint16_t low, uint16_t high, uint64_t* mask);

/// Packs the `bits` that `keep` selects into `out`, which needs `MaskWords(count)` words and may be
/// `bits` itself. Returns how many there are.
int64_t CompressMask(const uint64_t* bits, const uint64_t* keep, int64_t count, uint64_t* out);

/// For each set bit of `starts`, writes the number of set bits of `items` before it; then writes
/// the number of all items.
void OffsetsFromMasks(const uint64_t* starts, const uint64_t* items, int64_t count, int32_t* out);
void OffsetsFromMasks(const uint64_t* starts, const uint64_t* items, int64_t count, int64_t* out);

/// Writes `if_set` or `if_clear` for each of `count` bits of an Arrow bitmap, from bit `offset`.
void LevelsFromBitmap(const uint8_t* bitmap, int64_t offset, int64_t count, uint16_t if_set,
                      uint16_t if_clear, uint16_t* levels);

}  // namespace pennon::codec
