// With T-bit values, a group is T rows of 128 bytes, and its packed form is `width` such rows.
// Lane l is the l-th T-bit word of every row, and all lanes of a row shift alike. So the kernels
// shift whole 64-bit words, whatever T is, and mask off the bits that crossed into another lane.
#include "codec/bitpack.h"

#include <array>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

constexpr int64_t kRowBytes = 128;
/// Reverses three bits, so it is its own inverse.
constexpr std::array<int64_t, 8> kOrder = {0, 4, 2, 6, 1, 5, 3, 7};

/// Where the values that make up each lane's field number `row` start, in bytes.
template <typename T>
constexpr int64_t RowStart(uint32_t row) {
  return (kOrder[row / 8] * 16 + int64_t{row % 8} * 128) * int64_t{sizeof(T)};
}

template <typename Isa, typename T>
PENNON_KERNEL inline void Pack(const uint8_t* values, uint32_t width, uint8_t* packed) {
  using Words = typename Isa::Words;
  constexpr uint32_t kBits = 8 * sizeof(T);
  constexpr size_t kParts = kRowBytes / sizeof(Words);
  Words pending[kParts] = {};
  for (uint32_t row = 0; row < kBits; ++row) {
    const uint8_t* from = values + RowStart<T>(row);
    const uint32_t shift = row * width % kBits;
    const uint32_t room = kBits - shift;
    Words part;
    if (width < room) {
      for (size_t i = 0; i < kParts; ++i) {
        std::memcpy(&part, from + i * sizeof part, sizeof part);
        pending[i] |= part << shift;
      }
      continue;
    }
    const uint64_t fits = Repeat<T>(LowBits(room));
    for (size_t i = 0; i < kParts; ++i) {
      std::memcpy(&part, from + i * sizeof part, sizeof part);
      const Words full = pending[i] | (part & fits) << shift;
      std::memcpy(packed + i * sizeof full, &full, sizeof full);
      pending[i] = (part & ~fits) >> (room % 64);
    }
    packed += kRowBytes;
  }
}

template <typename Isa, typename T>
PENNON_KERNEL inline void Unpack(const uint8_t* packed, uint32_t width, uint8_t* values) {
  using Words = typename Isa::Words;
  constexpr uint32_t kBits = 8 * sizeof(T);
  const uint64_t field = Repeat<T>(LowBits(width));
  for (uint32_t row = 0; row < kBits; ++row) {
    const uint8_t* from = packed + row * width / kBits * kRowBytes;
    uint8_t* to = values + RowStart<T>(row);
    const uint32_t shift = row * width % kBits;
    const uint32_t room = kBits - shift;
    Words low;
    if (width <= room) {
      for (size_t at = 0; at < kRowBytes; at += sizeof low) {
        std::memcpy(&low, from + at, sizeof low);
        low = low >> shift & field;
        std::memcpy(to + at, &low, sizeof low);
      }
      continue;
    }
    const uint64_t from_low = Repeat<T>(LowBits(room));
    for (size_t at = 0; at < kRowBytes; at += sizeof low) {
      Words high;
      std::memcpy(&low, from + at, sizeof low);
      std::memcpy(&high, from + kRowBytes + at, sizeof high);
      low = (low >> shift & from_low) | (high << room & (field ^ from_low));
      std::memcpy(to + at, &low, sizeof low);
    }
  }
}

}  // namespace

int BitWidth(const uint8_t* values, int64_t count, int value_bytes) {
  return Dispatch(value_bytes, [=]<typename T>(auto, T) PENNON_KERNEL {
    T used = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) used |= Load<T>(values + i * sizeof(T));
    return static_cast<int>(std::bit_width(used));
  });
}

void PackGroup(const uint8_t* values, int value_bytes, int width, uint8_t* packed) {
  Dispatch(value_bytes, [=]<typename Isa, typename T>(Isa, T)
                            PENNON_KERNEL { Pack<Isa, T>(values, width, packed); });
}

void UnpackGroup(const uint8_t* packed, int value_bytes, int width, uint8_t* values) {
  if (width == 0) {
    std::memset(values, 0, kPackGroup * value_bytes);
    return;
  }
  Dispatch(value_bytes, [=]<typename Isa, typename T>(Isa, T)
                            PENNON_KERNEL { Unpack<Isa, T>(packed, width, values); });
}

uint64_t UnpackOne(const uint8_t* packed, int value_bytes, int width, int64_t index) {
  if (width == 0) return 0;
  const int log_bytes = std::countr_zero(static_cast<unsigned>(value_bytes));
  const int64_t bits = int64_t{8} << log_bytes;
  const int64_t lane = index & ((kRowBytes >> log_bytes) - 1);
  const int64_t row = kOrder[(index % 128 - lane) / 16] * 8 + index / 128;
  const int64_t shift = row * width & (bits - 1);
  const uint8_t* word = packed + (row * width >> (3 + log_bytes)) * kRowBytes + lane * value_bytes;
  uint64_t value = LoadUnsigned(word, value_bytes) >> shift;
  if (shift + width > bits) value |= LoadUnsigned(word + kRowBytes, value_bytes) << (bits - shift);
  return value & LowBits(width);
}

}  // namespace pennon::codec
