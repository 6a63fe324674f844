// Helpers for kernels that work on 64 values, or one word of bits, at a time.
#pragma once

#include <array>

#include "codec/simd.h"

namespace pennon::codec {

/// A word whose lowest `count` bits are set, for a `count` from 0 to 64.
constexpr uint64_t LowBits(int64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

/// A word in which every T is `value`.
template <typename T>
constexpr uint64_t Repeat(uint64_t value) {
  return ~uint64_t{0} / LowBits(8 * sizeof(T)) * value;
}

/// Calls `visit(first, size)` for each block of 64 out of `count`, and for a shorter last one.
/// The two calls are compiled apart, so that loops over a whole block have a constant length.
template <typename Visit>
PENNON_KERNEL inline void ForEachBlock(int64_t count, Visit visit) {
  int64_t first = 0;
  for (; count - first >= 64; first += 64) visit(first, int64_t{64});
  if (first < count) visit(first, (count - first) % 64);
}

/// Bit i is `test(i)`, for each i below `size`, which is at most 64.
template <typename Isa, typename Test>
PENNON_KERNEL inline uint64_t BitsWhere(Isa /*isa*/, int64_t size, Test test) {
  alignas(64) std::array<uint8_t, 64> flags{};
  for (int64_t i = 0; i < size; ++i) flags[i] = test(i);
  return Isa::GatherBits(flags.data());
}

/// 0 or 1 for each of `size` bits (1 to 64) from bit `offset`, and anything after them. Reads only
/// the bytes that hold those bits.
template <typename Isa>
PENNON_KERNEL inline std::array<uint8_t, 64> FlagsAt(Isa /*isa*/, const uint8_t* bitmap,
                                                     int64_t offset, int64_t size) {
  const uint8_t* from = bitmap + (offset >> 3);
  const int64_t shift = offset & 7;
  uint64_t bits = 0;
  std::memcpy(&bits, from, size > 56 ? 8 : CeilDiv(shift + size, 8));
  bits >>= shift;
  if (shift + size > 64) bits |= uint64_t{from[8]} << (64 - shift);
  std::array<uint8_t, 64> flags;
  Isa::SpreadBits(bits, flags.data());
  return flags;
}

}  // namespace pennon::codec
