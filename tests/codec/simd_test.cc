#include "codec/simd.h"

#include <cstdlib>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Dispatching);

TEST_P(Dispatching, RunsTheActiveLevel) {
  const size_t bytes = Dispatch([]<typename Isa>(Isa) { return sizeof(typename Isa::Words); });
  EXPECT_EQ(bytes, 16U << static_cast<int>(GetParam()));
}

TEST(DetectSimdDeathTest, ObeysTheEnvironment) {
  // In a child process, so that the other tests keep their environment.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto detect = [](const char* ceiling) {
    setenv("PENNON_SIMD", ceiling, 1);
    std::_Exit(static_cast<int>(DetectSimd()));
  };
  EXPECT_EXIT(detect("portable"), testing::ExitedWithCode(static_cast<int>(Simd::kPortable)), "");
  if (DetectSimd() < Simd::kAvx2) return;
  EXPECT_EXIT(detect("avx2"), testing::ExitedWithCode(static_cast<int>(Simd::kAvx2)), "");
}

}  // namespace
}  // namespace pennon::codec
