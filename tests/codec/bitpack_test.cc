#include "codec/bitpack.h"

#include <array>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

/// The format's definition, one bit at a time.
Buffer ModelPack(const std::vector<uint64_t>& values, int bits, int width) {
  constexpr std::array kOrder = {0, 4, 2, 6, 1, 5, 3, 7};
  const int lanes = 1024 / bits;
  Buffer packed(PackedGroupBytes(width));
  for (int lane = 0; lane < lanes; ++lane) {
    for (int in_lane = 0; in_lane < bits * width; ++in_lane) {
      const int field = in_lane / width;
      const uint64_t value = values[kOrder[field / 8] * 16 + field % 8 * 128 + lane];
      const int at = (in_lane / bits * lanes + lane) * bits + in_lane % bits;
      packed[at / 8] |= (value >> in_lane % width & 1) << at % 8;
    }
  }
  return packed;
}

PENNON_SIMD_SUITE(Bitpack);

TEST_P(Bitpack, MatchesTheFormatAtEveryWidth) {
  for (const int value_bytes : {1, 2, 4, 8}) {
    for (int width = 0; width <= 8 * value_bytes; ++width) {
      SCOPED_TRACE(testing::Message() << value_bytes << " bytes at width " << width);
      std::vector<uint64_t> values(kPackGroup);
      for (uint64_t& value : values) value = width == 0 ? 0 : random_() >> (64 - width);
      const Buffer plain = Narrow(values, value_bytes);
      const Buffer expected = ModelPack(values, 8 * value_bytes, width);

      // One byte in, so that nothing is aligned.
      Buffer packed = RandomBytes(1 + PackedGroupBytes(width));
      PackGroup(plain.data(), value_bytes, width, packed.data() + 1);
      ASSERT_EQ(Buffer(packed.begin() + 1, packed.end()), expected);
      Buffer unpacked = RandomBytes(1 + std::ssize(plain));
      UnpackGroup(packed.data() + 1, value_bytes, width, unpacked.data() + 1);
      ASSERT_EQ(Buffer(unpacked.begin() + 1, unpacked.end()), plain);
      for (int64_t i = 0; i < kPackGroup; ++i) {
        ASSERT_EQ(UnpackOne(expected.data(), value_bytes, width, i), values[i]) << i;
      }
    }
  }
}

TEST_P(Bitpack, WidthIsThatOfTheLargestValue) {
  for (const int value_bytes : {1, 2, 4, 8}) {
    EXPECT_EQ(BitWidth(nullptr, 0, value_bytes), 0);
    for (int width = 1; width <= 8 * value_bytes; ++width) {
      std::vector<uint64_t> values(1 + Below(300), 1);
      values[Below(std::ssize(values))] = uint64_t{1} << (width - 1);
      EXPECT_EQ(BitWidth(Narrow(values, value_bytes).data(), std::ssize(values), value_bytes),
                width);
    }
  }
}

}  // namespace
}  // namespace pennon::codec
