#include "base/roaring.h"

#include <array>
#include <random>

#include "support/status.h"

namespace pennon {
namespace {

std::string Halves(std::initializer_list<uint16_t> halves) {
  std::string bytes;
  for (const uint16_t half : halves) AppendInteger(bytes, half);
  return bytes;
}

/// A bitmap of one run container with key 0.
std::string Runs(uint16_t members, std::initializer_list<uint16_t> body) {
  return Halves({12347, 0}) + '\1' + Halves({0, static_cast<uint16_t>(members - 1)}) + Halves(body);
}

RowSet Of(std::initializer_list<Range> ranges) {
  RowSet members;
  for (const Range range : ranges) members.Add(range);
  return members;
}

void ExpectStoredAs(const RowSet& members, const std::string& bytes) {
  EXPECT_EQ(SerializeRoaring(members), bytes);
  ASSERT_OK_AND_ASSIGN(const RowSet parsed, ParseRoaring(AsBytes(bytes)));
  EXPECT_EQ(parsed, members);
}

void ExpectRefused(const std::string& bytes, const std::string& cause) {
  EXPECT_THAT(ParseRoaring(AsBytes(bytes)), FailsWith(ErrorKind::kCorruptData, cause));
}

/// Stretches that suit arrays, bitsets and runs, some across the edge of a container.
RowSet RandomMembers(std::mt19937& random, int stretches) {
  constexpr std::array<std::pair<int, int>, 3> kGapsAndLengths = {{{900, 1}, {3, 3}, {50, 9000}}};
  RowSet members;
  int64_t at = 0;
  for (; stretches > 0; --stretches) {
    at += static_cast<int64_t>(random() % 200'000);
    const auto [gap, length] = kGapsAndLengths[random() % 3];
    for (const int64_t stop = at + 30'000; at < stop;) {
      const auto begin = at + static_cast<int64_t>(random() % gap);
      at = begin + 1 + static_cast<int64_t>(random() % length);
      members.Add({begin, at});
    }
  }
  return members;
}

TEST(Roaring, MatchesBitmapsWrittenByHand) {
  ExpectStoredAs({}, Halves({12346, 0, 0, 0}));
  ExpectStoredAs(Of({{1, 2}, {5, 6}, {0xFFFFFFFF, 0x100000000}}),
                 Halves({12346, 0, 2, 0, 0, 1, 0xFFFF, 0, 24, 0, 28, 0, 1, 5, 0xFFFF}));
  ExpectStoredAs(Of({{10, 20}, {30, 130}}), Runs(110, {2, 10, 9, 30, 99}));
  // From four containers on, a bitmap with runs has positions too.
  ExpectStoredAs(Of({{0xFFFF, 0x30001}}), Halves({12347, 3}) + '\6' +
                                              Halves({0, 0, 1, 0xFFFF, 2, 0xFFFF, 3, 0}) +
                                              Halves({37, 0, 39, 0, 45, 0, 51, 0}) +
                                              Halves({0xFFFF, 1, 0, 0xFFFF, 1, 0, 0xFFFF, 0}));
}

TEST(Roaring, AnArrayBecomesABitsetAbove4096Members) {
  RowSet members;
  std::string array = Halves({12346, 0, 1, 0, 0, 4095, 16, 0});
  for (uint16_t member = 0; member < 8192; member += 2) {
    members.Add(member);
    AppendInteger(array, member);
  }
  ExpectStoredAs(members, array);
  members.Add(8192);
  std::string bitset = Halves({12346, 0, 1, 0, 0, 4096, 16, 0}) + std::string(1024, '\x55') + '\1';
  bitset.resize(16 + 8192);
  ExpectStoredAs(members, bitset);
  bitset.back() = 1;
  ExpectRefused(bitset, "4098 members in container 0, which claims 4097");
}

TEST(Roaring, RoundTrips) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    const RowSet members =
        round == 0 ? RowSet({0, int64_t{1} << 32}) : RandomMembers(random, round % 12);
    ASSERT_OK_AND_ASSIGN(const RowSet parsed, ParseRoaring(AsBytes(SerializeRoaring(members))));
    ASSERT_EQ(parsed, members) << round;
  }
}

TEST(Roaring, DamageIsNamed) {
  ExpectRefused(Halves({12345, 0, 0, 0}), "unknown cookie");
  ExpectRefused(Halves({12346, 0, 0xFFFF, 0xFFFF}), "cut short");
  ExpectRefused(Halves({12346, 0, 0, 0, 0}), "2 stray bytes");
  ExpectRefused(Halves({12346, 0, 1, 0, 0, 1, 16, 0, 5, 5}), "members out of order");
  ExpectRefused(Halves({12346, 0, 1, 0, 0, 0, 17, 0, 5}), "wrong position");
  ExpectRefused(Halves({12346, 0, 2, 0, 7, 0, 7, 0, 24, 0, 26, 0, 1, 2}),
                "containers out of order");
  ExpectRefused(Runs(20, {2, 10, 9, 19, 9}), "overlap");
  ExpectRefused(Runs(2, {1, 0xFFFF, 1}), "leaves its container");
  ExpectRefused(Runs(11, {1, 10, 9}), "claims 11");
  ExpectRefused(Runs(1, {0}), "claims 1");
}

TEST(Roaring, EveryTruncationIsRefused) {
  std::mt19937 random(2);
  const std::string bytes = SerializeRoaring(RandomMembers(random, 5));
  for (size_t size = 0; size < bytes.size(); size += 1 + size / 100) {
    ExpectRefused(bytes.substr(0, size), "cut short");
  }
}

TEST(Roaring, AFlippedBitGivesAnErrorOrAWellFormedSet) {
  const RowSet members = Of({{3, 4}, {9, 10}, {70'000, 200'000}, {200'010, 200'050}});
  const std::string intact = SerializeRoaring(members);
  for (size_t bit = 0; bit < 8 * intact.size(); ++bit) {
    std::vector<uint8_t> bytes(intact.begin(), intact.end());
    bytes[bit / 8] ^= 1 << bit % 8;
    const Result<RowSet> parsed = ParseRoaring(bytes);
    if (!parsed.ok()) continue;
    ASSERT_EQ(parsed->size(), members.size()) << bit;
    int64_t end = -1;
    for (const Range range : parsed->ranges()) {
      ASSERT_GT(range.begin, end) << bit;
      end = range.end;
    }
  }
}

}  // namespace
}  // namespace pennon
