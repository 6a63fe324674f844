#include "codec/rle.h"

#include <array>

#include "codec/harness.h"
#include "support/status.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Rle);

TEST_P(Rle, MatchesTheFormat) {
  for (int round = 0; round < 800; ++round) {
    SCOPED_TRACE(round);
    const int value_bytes = 1 << round % 4;
    const int64_t longest = std::array{1, 4, 70, 900}[Below(4)];
    std::vector<uint64_t> values;
    std::vector<uint64_t> run_values;
    Buffer run_lengths;
    uint64_t value = random_();
    for (int64_t runs = Below(longest < 10 ? 200 : 12); runs > 0; --runs) {
      value ^= uint64_t{1} << Below(int64_t{8} * value_bytes);
      int64_t length = Below(20) == 0 ? 254 + Below(3) : 1 + Below(longest);
      values.insert(values.end(), length, value);
      for (; length > 0; length -= 255) {
        run_values.push_back(value);
        run_lengths.push_back(std::min<int64_t>(length, 255));
      }
    }
    const Buffer plain = Narrow(values, value_bytes);
    const int64_t count = std::ssize(values);
    ASSERT_EQ(CountRuns(plain.data(), count, value_bytes), std::ssize(run_lengths));

    Buffer our_values(run_values.size() * value_bytes);
    Buffer our_lengths(run_lengths.size());
    ASSERT_EQ(EncodeRuns(plain.data(), count, value_bytes, our_values.data(), our_lengths.data()),
              std::ssize(run_lengths));
    ASSERT_EQ(our_values, Narrow(run_values, value_bytes));
    ASSERT_EQ(our_lengths, run_lengths);

    for (const int64_t wanted : {count, Below(count + 1)}) {
      Buffer decoded(wanted * value_bytes);
      ASSERT_OK(DecodeRuns(our_values, our_lengths, value_bytes, wanted, decoded.data()));
      ASSERT_EQ(decoded, Buffer(plain.begin(), plain.begin() + wanted * value_bytes));
    }
  }
}

TEST_P(Rle, DamagedRunsAreRefused) {
  Buffer out(200);
  const auto decode = [&](const Buffer& values, const Buffer& lengths) {
    return DecodeRuns(values, lengths, 2, 100, out.data());
  };
  EXPECT_THAT(decode({1, 0, 2, 0}, {50, 49}), FailsWith(kCorrupt, "99 values, not 100"));
  EXPECT_THAT(decode({}, {}), FailsWith(kCorrupt, "0 values, not 100"));
  EXPECT_THAT(decode({1, 0, 2}, {50, 50}), FailsWith(kCorrupt, "2 lengths, but 3 bytes"));
  EXPECT_THAT(decode({1, 0, 2, 0}, {0, 100}), FailsWith(kCorrupt, "empty run"));
}

}  // namespace
}  // namespace pennon::codec
