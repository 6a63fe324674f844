// What the codec tests share. Buffers are vectors of exactly the promised size, so that a
// sanitizer build sees any access outside them.
#pragma once

#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/error.h"
#include "codec/simd.h"

namespace pennon::codec {

using Buffer = std::vector<uint8_t>;

inline constexpr ErrorKind kCorrupt = ErrorKind::kCorruptData;

/// Runs a test with each instruction set, and gives it a seeded generator.
class SimdTest : public testing::TestWithParam<Simd> {
 protected:
  void SetUp() override {
    if (GetParam() > DetectSimd()) GTEST_SKIP() << "this instruction set is absent or switched off";
    ActiveSimd() = GetParam();
  }
  void TearDown() override { ActiveSimd() = DetectSimd(); }

  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Buffer RandomBytes(int64_t size) {
    Buffer bytes(size);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random_());
    return bytes;
  }

  std::mt19937_64 random_{1};
};

inline std::string NameOfLevel(const testing::TestParamInfo<Simd>& level) {
  return std::array{"Portable", "Avx2", "Avx512"}[level.index];
}

#define PENNON_SIMD_SUITE(Suite)                                                                  \
  using Suite = SimdTest;                                                                         \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Simd::kPortable, Simd::kAvx2, Simd::kAvx512), \
                           NameOfLevel)

inline bool BitAt(const void* bitmap, int64_t index) {
  return (static_cast<const uint8_t*>(bitmap)[index / 8] >> index % 8 & 1) != 0;
}

/// The values, each cut to `value_bytes`.
inline Buffer Narrow(const std::vector<uint64_t>& values, int value_bytes) {
  Buffer bytes(values.size() * value_bytes);
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&bytes[i * value_bytes], &values[i], value_bytes);
  }
  return bytes;
}

/// Strings in Arrow's manner, after `skipped` bytes that belong to none.
struct Strings {
  explicit Strings(const std::vector<std::string>& strings, int64_t skipped = 0)
      : count(std::ssize(strings)), offsets{skipped} {
    std::string all(skipped, '\xF0');
    for (const std::string& string : strings) offsets.push_back(std::ssize(all += string));
    bytes = Buffer(all.begin(), all.end());
  }

  int64_t size() const { return offsets.back() - offsets.front(); }

  int64_t count;
  std::vector<int64_t> offsets;
  Buffer bytes;
};

}  // namespace pennon::codec
