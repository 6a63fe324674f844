#include "codec/search.h"

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Search);

TEST_P(Search, FindsWhatTheStandardLibraryFinds) {
  int found = 0;
  int missed = 0;
  for (int round = 0; round < 20'000; ++round) {
    // Few letters make many near misses.
    const int64_t letters = 1 + Below(4);
    const auto text_of = [&](int64_t size) {
      std::vector<char> bytes(size);
      for (char& byte : bytes) byte = "a\0\xFFz"[Below(letters)];
      return bytes;
    };
    std::vector<char> text = text_of(Below(300));
    const std::vector<char> part = text_of(Below(40));
    if (round % 3 == 0 && part.size() <= text.size()) {
      std::ranges::copy(part, text.end() - std::ssize(part));
    }
    const std::string_view in(text.begin(), text.end());
    const std::string_view wanted(part.begin(), part.end());
    ASSERT_EQ(Find(in, wanted), in.find(wanted)) << round;
    ++(in.find(wanted) == std::string_view::npos ? missed : found);
  }
  EXPECT_GT(std::min(found, missed), 5000);
}

}  // namespace
}  // namespace pennon::codec
