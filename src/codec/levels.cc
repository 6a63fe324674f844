#include "codec/levels.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

/// Calls `visit(word_index, bits)` with each word of the mask of the levels from `low` to `high`.
template <typename Isa, typename Visit>
PENNON_KERNEL inline void ForEachMaskWord(Isa isa, const uint16_t* levels, int64_t count,
                                          uint16_t low, uint16_t high, Visit visit) {
  const auto span = static_cast<uint16_t>(high - low);
  const uint64_t possible = low <= high ? ~uint64_t{0} : 0;
  ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
    const auto within = [=](int64_t i) {
      return static_cast<uint16_t>(levels[first + i] - low) <= span;
    };
    visit(first / 64, BitsWhere(isa, size, within) & possible);
  });
}

template <typename Offset>
void WriteOffsets(const uint64_t* starts, const uint64_t* items, int64_t count, Offset* out) {
  Dispatch([=](auto) PENNON_KERNEL {
    Offset* next = out;
    int64_t before = 0;
    for (int64_t word = 0; word < MaskWords(count); ++word) {
      const uint64_t here = items[word];
      for (uint64_t rest = starts[word]; rest != 0; rest &= rest - 1) {
        *next++ = static_cast<Offset>(before + std::popcount(here & ~rest & (rest - 1)));
      }
      before += std::popcount(here);
    }
    *next = static_cast<Offset>(before);
  });
}

}  // namespace

uint16_t MaxLevel(const uint16_t* levels, int64_t count) {
  return Dispatch([=](auto) PENNON_KERNEL {
    uint16_t largest = 0;
    for (int64_t i = 0; i < count; ++i) largest = std::max(largest, levels[i]);
    return largest;
  });
}

int64_t CountLevels(const uint16_t* levels, int64_t count, uint16_t low, uint16_t high) {
  return Dispatch([=](auto isa) PENNON_KERNEL {
    int64_t found = 0;
    ForEachMaskWord(isa, levels, count, low, high,
                    [&](int64_t, uint64_t bits) { found += std::popcount(bits); });
    return found;
  });
}

void MaskLevels(const uint16_t* levels, int64_t count, uint16_t low, uint16_t high,
                uint64_t* mask) {
  Dispatch([=](auto isa) PENNON_KERNEL {
    ForEachMaskWord(isa, levels, count, low, high,
                    [=](int64_t word, uint64_t bits) { mask[word] = bits; });
  });
}

int64_t CompressMask(const uint64_t* bits, const uint64_t* keep, int64_t count, uint64_t* out) {
  return Dispatch([=]<typename Isa>(Isa) PENNON_KERNEL {
    const int64_t words = MaskWords(count);
    uint64_t kept = 0;
    uint64_t pending = 0;
    for (int64_t word = 0; word < words; ++word) {
      const uint64_t packed = Isa::ExtractBits(bits[word], keep[word]);
      const uint64_t size = std::popcount(keep[word]);
      const uint64_t shift = kept % 64;
      pending |= packed << shift;
      out[kept / 64] = pending;  // Never ahead of `word`, so `out` may be `bits`.
      if (shift + size >= 64) pending = packed >> 1 >> (63 - shift);
      kept += size;
    }
    for (auto word = static_cast<int64_t>(kept / 64); word < words; ++word) {
      out[word] = pending;
      pending = 0;
    }
    return static_cast<int64_t>(kept);
  });
}

void OffsetsFromMasks(const uint64_t* starts, const uint64_t* items, int64_t count, int32_t* out) {
  WriteOffsets(starts, items, count, out);
}

void OffsetsFromMasks(const uint64_t* starts, const uint64_t* items, int64_t count, int64_t* out) {
  WriteOffsets(starts, items, count, out);
}

void LevelsFromBitmap(const uint8_t* bitmap, int64_t offset, int64_t count, uint16_t if_set,
                      uint16_t if_clear, uint16_t* levels) {
  const auto step = static_cast<uint16_t>(if_set - if_clear);
  Dispatch([=](auto isa) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      const auto flags = FlagsAt(isa, bitmap, offset + first, size);
      for (int64_t i = 0; i < size; ++i) {
        levels[first + i] = static_cast<uint16_t>(if_clear + flags[i] * step);
      }
    });
  });
}

}  // namespace pennon::codec
