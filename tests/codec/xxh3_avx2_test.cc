#include "codec/xxh3_avx2.h"

#include <arrow/util/hashing.h>  // Includes xxHash, built for any processor.

#include "codec/harness.h"

namespace pennon::codec {
namespace {

TEST(Xxh3WithAvx2, GivesTheHashOfEveryOtherProcessor) {
  if (DetectSimd() < Simd::kAvx2) GTEST_SKIP() << "the processor lacks AVX2";
  for (std::string text; text.size() < 2200; text += static_cast<char>(text.size() * 37)) {
    ASSERT_EQ(Xxh3WithAvx2(text.data(), text.size()), XXH3_64bits(text.data(), text.size()))
        << text.size();
  }
}

}  // namespace
}  // namespace pennon::codec
