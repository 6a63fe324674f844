#include "codec/simd.h"

#include <cstdlib>
#include <type_traits>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Dispatching);

TEST_P(Dispatching, RunsTheActiveLevel) {
  const bool portable = Dispatch([]<typename Isa>(Isa) { return std::is_same_v<Isa, Portable>; });
  EXPECT_EQ(portable, GetParam() == Simd::kPortable);
}

TEST(DetectSimdDeathTest, ObeysTheEnvironment) {
  // In a child process, so that the other tests keep their environment.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto detect = [] {
    setenv("PENNON_SIMD", "portable", 1);
    std::_Exit(static_cast<int>(DetectSimd()));
  };
  EXPECT_EXIT(detect(), testing::ExitedWithCode(static_cast<int>(Simd::kPortable)), "");
}

}  // namespace
}  // namespace pennon::codec
