#include "io/read_plan.h"

#include <random>

#include "support/memory_store.h"
#include "support/status.h"

namespace pennon::io {
namespace {

using testing::ElementsAre;

class ReadPlanTest : public testing::Test {
 protected:
  ReadPlanTest() {
    for (int i = 0; content_.size() < 1000; ++i) content_ += std::to_string(i);
    store_->Put("a", content_);
    store_->Put("b", content_);
  }

  /// Checks the bytes that arrive, and returns the requests that were made.
  std::vector<Range> Read(const std::vector<Range>& wanted) {
    const auto file = store_->Open("a", {}).ValueOrDie();
    std::vector<std::vector<uint8_t>> buffers(wanted.size());
    ReadPlan plan;
    for (size_t i = 0; i < wanted.size(); ++i) {
      buffers[i].resize(wanted[i].size());
      plan.Add(*file, wanted[i].begin, buffers[i]);
    }
    EXPECT_THAT(store_->TakeRequests(), testing::IsEmpty());
    EXPECT_EQ(plan.Run().message(), "");
    for (size_t i = 0; i < wanted.size(); ++i) {
      EXPECT_EQ(AsText(buffers[i]), content_.substr(wanted[i].begin, wanted[i].size()));
    }
    std::vector<Range> requests;
    for (const auto& request : store_->TakeRequests()) requests.push_back(request.bytes);
    std::ranges::sort(requests, {}, &Range::begin);
    return requests;
  }

  std::string content_;
  const std::shared_ptr<test::MemoryStore> store_ =
      test::MemoryStore::Make({.max_gap = 10, .max_request = 100});
};

TEST_F(ReadPlanTest, JoinsReadsUpToTheGap) {
  EXPECT_THAT(Read({{41, 50}, {15, 20}, {0, 5}, {20, 30}, {500, 500}}),
              ElementsAre(Range{0, 30}, Range{41, 50}));
}

TEST_F(ReadPlanTest, CutsLongReads) {
  EXPECT_THAT(Read({{0, 250}}), ElementsAre(Range{0, 100}, Range{100, 200}, Range{200, 250}));
}

TEST_F(ReadPlanTest, FillsReadsThatOverlapOrRepeat) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Range> wanted(20);
    for (Range& range : wanted) {
      range.begin = random() % 80 * 10;
      range.end = range.begin + random() % (round % 2 == 0 ? 20 : 200);
    }
    for (const Range request : Read(wanted)) EXPECT_LE(request.size(), 100);
  }
}

TEST_F(ReadPlanTest, KeepsFilesApartAndNamesOneThatIsShort) {
  const auto a = store_->Open("a", {}).ValueOrDie();
  const auto b = store_->Open("b", {}).ValueOrDie();
  std::vector<uint8_t> bytes(10);
  ReadPlan plan;
  plan.Add(*a, 0, MutableBytes(bytes).first(5));
  plan.Add(*b, 5, MutableBytes(bytes).last(5));
  ASSERT_OK(plan.Run());
  EXPECT_EQ(store_->TakeRequests().size(), 2);
  plan.Add(*b, b->size() - 5, bytes);
  EXPECT_THAT(plan.Run(), FailsWith(ErrorKind::kCorruptData, "memory://b"));
  ASSERT_OK(plan.Run());
}

}  // namespace
}  // namespace pennon::io
