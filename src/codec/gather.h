// Looking values up in a dictionary. No pointer to bytes needs to be aligned.
#pragma once

#include <cstdint>

namespace pennon::codec {

/// Converts unsigned integers of 1, 2, 4 or 8 bytes. Those too large become `UINT32_MAX`.
void WidenIndices(const uint8_t* integers, int64_t count, int value_bytes, uint32_t* indices);

/// The largest index, or 0 if there is none.
uint32_t MaxIndex(const uint32_t* indices, int64_t count);

/// Copies the items that `count` indices pick, all of which are below `item_count`.
void GatherItems(const uint8_t* items, int64_t item_count, int64_t item_bytes,
                 const uint32_t* indices, int64_t count, uint8_t* out);

/// `GatherStrings` may read and write this far past the end of the strings.
inline constexpr int64_t kGatherSlack = 16;

/// The first half of gathering strings: where each will end, if the first begins at `start`.
void GatherEnds(const int64_t* offsets, const uint32_t* indices, int64_t count, int64_t start,
                int64_t* ends);

/// The second half. String i goes from `out + places[i]` to `out + places[i + 1]`.
void GatherStrings(const uint8_t* bytes, const int64_t* offsets, const uint32_t* indices,
                   int64_t count, const int64_t* places, uint8_t* out);

}  // namespace pennon::codec
