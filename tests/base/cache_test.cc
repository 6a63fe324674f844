#include "base/cache.h"

#include "base/task.h"
#include "support/status.h"

namespace pennon {
namespace {

constexpr int64_t kEntry = 10'000;

void Insert(Cache& cache, int number, int64_t bytes = kEntry) {
  cache.Insert(std::to_string(number), std::make_shared<int>(number), bytes);
}

TEST(Cache, DropsWhatWasUsedLongestAgo) {
  Cache cache(7 * kEntry / 2);
  for (const int number : {1, 2, 3}) Insert(cache, number);
  const auto first = cache.Find<int>("1");
  Insert(cache, 4);
  EXPECT_EQ(cache.Find<int>("2"), nullptr);
  EXPECT_EQ(cache.Find<int>("1"), first);
  EXPECT_THAT(cache.Find<int>("3"), testing::Pointee(3));
}

TEST(Cache, KeepsAnOversizeValueUntilTheNext) {
  Cache cache(2 * kEntry);
  Insert(cache, 1);
  Insert(cache, 2, 100 * kEntry);
  const auto held = cache.Find<int>("2");
  EXPECT_EQ(cache.Find<int>("1"), nullptr);
  Insert(cache, 3);
  EXPECT_EQ(cache.Find<int>("2"), nullptr);
  EXPECT_THAT(held, testing::Pointee(2));
}

TEST(Cache, CountsAKeyOnce) {
  Cache cache(10 * kEntry);
  Insert(cache, 1);
  const int64_t bytes = cache.bytes();
  Insert(cache, 1);
  EXPECT_GE(bytes, kEntry);
  EXPECT_EQ(cache.bytes(), bytes);
}

TEST(Cache, StaysWithinItsCapacityAcrossThreads) {
  Cache cache(10 * kEntry);
  ASSERT_OK(ParallelFor(Threads::kWaiting, 10'000, 8, [&](int64_t i) {
    const auto number = static_cast<int>(i * i % 37);
    Insert(cache, number);
    const auto found = cache.Find<int>(std::to_string(number));
    EXPECT_TRUE(!found || *found == number);
    EXPECT_LE(cache.bytes(), 10 * kEntry);
    return Status::OK();
  }));
}

}  // namespace
}  // namespace pennon
