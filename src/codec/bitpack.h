// Lance's bit-packing: groups of 1024 unsigned values in the FastLanes order.
//
// `value_bytes` is 1, 2, 4 or 8, and `width` is from 0 to `8 * value_bytes`. No pointer needs to be
// aligned.
#pragma once

#include <cstdint>

namespace pennon::codec {

inline constexpr int64_t kPackGroup = 1024;

constexpr int64_t PackedGroupBytes(int width) { return kPackGroup / 8 * width; }

/// The bits that the largest of `count` values needs.
int BitWidth(const uint8_t* values, int64_t count, int value_bytes);

/// Packs one whole group, whose values all fit `width`, into `PackedGroupBytes(width)` bytes.
void PackGroup(const uint8_t* values, int value_bytes, int width, uint8_t* packed);

/// Unpacks one whole group.
void UnpackGroup(const uint8_t* packed, int value_bytes, int width, uint8_t* values);

/// Value `index` of a group, without unpacking the others.
uint64_t UnpackOne(const uint8_t* packed, int value_bytes, int width, int64_t index);

}  // namespace pennon::codec
