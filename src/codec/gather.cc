#include "codec/gather.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

/// Gathers whole blocks of 64 from a dictionary that fits a `SmallTable`, and returns how many
/// values that made. Items of eight bytes are looked up in halves.
template <typename Isa, typename T>
PENNON_KERNEL inline int64_t GatherSmall(const uint8_t* items, int64_t item_count,
                                         const uint32_t* indices, int64_t count, uint8_t* out) {
  SmallTable low{};
  SmallTable high{};
  for (int64_t i = 0; i < item_count; ++i) {
    const uint64_t item = Load<T>(items + i * sizeof(T));
    low[i] = static_cast<uint32_t>(item);
    high[i] = static_cast<uint32_t>(item >> 32);
  }
  int64_t first = 0;
  for (; first + 64 <= count; first += 64) {
    std::array<uint32_t, 64> lows;
    std::array<uint32_t, 64> highs;
    Isa::LookUp(low, indices + first, lows.data());
    if constexpr (sizeof(T) == 8) Isa::LookUp(high, indices + first, highs.data());
    for (int64_t i = 0; i < 64; ++i) {
      auto item = static_cast<T>(lows[i]);
      if constexpr (sizeof(T) == 8) item |= uint64_t{highs[i]} << 32;
      Store(out + (first + i) * sizeof(T), item);
    }
  }
  return first;
}

}  // namespace

void WidenIndices(const uint8_t* integers, int64_t count, int value_bytes, uint32_t* indices) {
  Dispatch(value_bytes, [=]<typename T>(auto, T) PENNON_KERNEL {
    for (int64_t i = 0; i < count; ++i) {
      indices[i] = std::min<uint64_t>(Load<T>(integers + i * sizeof(T)), UINT32_MAX);
    }
  });
}

uint32_t MaxIndex(const uint32_t* indices, int64_t count) {
  return Dispatch([=](auto) PENNON_KERNEL {
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; ++i) largest = std::max(largest, indices[i]);
    return largest;
  });
}

void GatherItems(const uint8_t* items, int64_t item_count, int64_t item_bytes,
                 const uint32_t* indices, int64_t count, uint8_t* out) {
  if (item_bytes > 8 || !std::has_single_bit(static_cast<uint64_t>(item_bytes))) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(out + i * item_bytes, items + indices[i] * item_bytes, item_bytes);
    }
    return;
  }
  Dispatch(static_cast<int>(item_bytes), [=]<typename Isa, typename T>(Isa, T) PENNON_KERNEL {
    const bool small = !std::is_same_v<Isa, Portable> && item_count <= std::ssize(SmallTable());
    int64_t i = small ? GatherSmall<Isa, T>(items, item_count, indices, count, out) : 0;
#pragma GCC unroll 8
    for (; i < count; ++i) Store(out + i * sizeof(T), Load<T>(items + indices[i] * sizeof(T)));
  });
}

void GatherEnds(const int64_t* offsets, const uint32_t* indices, int64_t count, int64_t start,
                int64_t* ends) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) {
    const int64_t* item = offsets + indices[i];
    ends[i] = start += item[1] - item[0];
  }
}

void GatherStrings(const uint8_t* bytes, const int64_t* offsets, const uint32_t* indices,
                   int64_t count, const int64_t* places, uint8_t* out) {
  for (int64_t i = 0; i < count; ++i) {
    const uint8_t* from = bytes + offsets[indices[i]];
    const int64_t size = places[i + 1] - places[i];
    // A copy of constant size needs no call, and the next string overwrites the excess.
    if (size <= kGatherSlack) {
      std::memcpy(out + places[i], from, kGatherSlack);
    } else {
      std::memcpy(out + places[i], from, size);
    }
  }
}

}  // namespace pennon::codec
