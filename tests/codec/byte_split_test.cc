#include "codec/byte_split.h"

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(ByteSplit);

TEST_P(ByteSplit, MatchesTheFormat) {
  for (const int width : {4, 8}) {
    for (int64_t count = 0; count < 200; ++count) {
      const Buffer values = RandomBytes(count * width);
      Buffer expected(values.size());
      for (int64_t at = 0; at < count * width; ++at) {
        expected[at % width * count + at / width] = values[at];
      }
      Buffer out(values.size());
      SplitBytes(values.data(), count, width, out.data());
      ASSERT_EQ(out, expected) << count << " of " << width;
      JoinBytes(expected.data(), count, width, out.data());
      ASSERT_EQ(out, values) << count << " of " << width;
    }
  }
}

}  // namespace
}  // namespace pennon::codec
