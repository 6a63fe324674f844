#include "base/memory.h"

#include <arrow/memory_pool.h>

#include "support/status.h"

namespace pennon {
namespace {

TEST(Pool, ReallocationKeepsTheBytesAndTheCount) {
  const int64_t before = Pool()->bytes_allocated();
  int64_t size = 1000;
  uint8_t* data = nullptr;
  ASSERT_OK(Pool()->Allocate(size, &data));
  uint8_t mark = 0;
  // Across the size at which mappings begin, and within and beyond a mapping.
  for (const int64_t next : {40'000, 40'100, 33'000, 3'000'000, 2'900'000, 3'100'000, 50'000, 9}) {
    std::memset(data, ++mark, size);
    ASSERT_OK(Pool()->Reallocate(size, next, &data));
    const int64_t kept = std::min(std::exchange(size, next), next);
    EXPECT_EQ(std::count(data, data + kept, mark), kept);
    EXPECT_EQ(Pool()->bytes_allocated() - before, size);
  }
  Pool()->Free(data, size);
  EXPECT_EQ(Pool()->bytes_allocated(), before);
}

}  // namespace
}  // namespace pennon
