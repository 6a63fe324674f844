#include "codec/levels.h"

#include <algorithm>
#include <array>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

using Mask = std::vector<uint64_t>;

void Set(Mask& mask, int64_t index) { mask[index / 64] |= uint64_t{1} << index % 64; }

/// Anything from all clear to all set.
Mask RandomMask(std::mt19937_64& random, int64_t count) {
  Mask mask(MaskWords(count));
  const uint64_t density = std::array{0, 3, 50, 97, 100}[random() % 5];
  for (int64_t i = 0; i < count; ++i) {
    if (random() % 100 < density) Set(mask, i);
  }
  return mask;
}

PENNON_SIMD_SUITE(Levels);

TEST_P(Levels, RangesAreMaskedAndCounted) {
  const auto any_level = [&] {
    return std::array<uint16_t, 8>{0, 1, 2, 3, 256, 32767, 32768, 65535}[Below(8)];
  };
  for (int64_t count = 0; count < 600; ++count) {
    std::vector<uint16_t> levels(count);
    std::ranges::generate(levels, any_level);
    const uint16_t low = any_level();
    const uint16_t high = any_level();
    Mask expected(MaskWords(count));
    int64_t within = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (levels[i] < low || levels[i] > high) continue;
      Set(expected, i);
      ++within;
    }
    Mask mask(expected.size(), ~uint64_t{0});
    MaskLevels(levels.data(), count, low, high, mask.data());
    ASSERT_EQ(mask, expected) << count;
    ASSERT_EQ(CountLevels(levels.data(), count, low, high), within) << count;
  }
}

TEST_P(Levels, TheLargestIsFoundAnywhere) {
  EXPECT_EQ(MaxLevel(nullptr, 0), 0);
  for (int at = 0; at < 100; ++at) {
    std::vector<uint16_t> levels(100, 7);
    levels[at] = 40000;
    ASSERT_EQ(MaxLevel(levels.data(), 100), 40000) << at;
  }
}

TEST_P(Levels, MasksAreCompressedAlsoInPlace) {
  for (int64_t count = 0; count < 600; ++count) {
    Mask bits = RandomMask(random_, count);
    const Mask keep = RandomMask(random_, count);
    Mask expected(bits.size());
    int64_t kept = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (!BitAt(keep.data(), i)) continue;
      if (BitAt(bits.data(), i)) Set(expected, kept);
      ++kept;
    }
    Mask out(bits.size(), ~uint64_t{0});
    ASSERT_EQ(CompressMask(bits.data(), keep.data(), count, out.data()), kept);
    ASSERT_EQ(out, expected) << count;
    ASSERT_EQ(CompressMask(bits.data(), keep.data(), count, bits.data()), kept);
    ASSERT_EQ(bits, expected) << count;
  }
}

TEST_P(Levels, OffsetsCountTheItemsBeforeEachStart) {
  for (int64_t count = 0; count < 600; ++count) {
    const Mask starts = RandomMask(random_, count);
    const Mask items = RandomMask(random_, count);
    std::vector<int64_t> expected;
    int64_t seen = 0;
    for (int64_t i = 0; i < count; ++i) {
      if (BitAt(starts.data(), i)) expected.push_back(seen);
      seen += BitAt(items.data(), i);
    }
    expected.push_back(seen);
    std::vector<int64_t> wide(expected.size(), -1);
    OffsetsFromMasks(starts.data(), items.data(), count, wide.data());
    ASSERT_EQ(wide, expected) << count;
    std::vector<int32_t> narrow(expected.size(), -1);
    OffsetsFromMasks(starts.data(), items.data(), count, narrow.data());
    ASSERT_TRUE(std::ranges::equal(narrow, expected)) << count;
  }
}

TEST_P(Levels, ABitmapChoosesBetweenTwoLevels) {
  for (int64_t count = 0; count < 600; ++count) {
    const int64_t offset = Below(20);
    const Buffer bitmap = RandomBytes(CeilDiv(offset + count, 8));
    const auto if_set = static_cast<uint16_t>(random_());
    const auto if_clear = static_cast<uint16_t>(random_());
    std::vector<uint16_t> levels(count);
    LevelsFromBitmap(bitmap.data(), offset, count, if_set, if_clear, levels.data());
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_EQ(levels[i], BitAt(bitmap.data(), offset + i) ? if_set : if_clear) << count;
    }
  }
}

}  // namespace
}  // namespace pennon::codec
