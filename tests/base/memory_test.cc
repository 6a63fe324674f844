#include "base/memory.h"

#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/util/byte_size.h>

#include "support/json_rows.h"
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

TEST(Pool, AlignsSmallBlocks) {
  for (const int64_t alignment : {8, 64, 512}) {
    for (int64_t size = 1; size < 300; size += 7) {
      ASSERT_OK_AND_ASSIGN(const auto buffer, arrow::AllocateBuffer(size, alignment, Pool()));
      EXPECT_EQ(buffer->address() % alignment, 0);
    }
  }
}

TEST(BytesOf, CountsOnlyTheRowsOfASlice) {
  const auto pairs = arrow::fixed_size_list(arrow::utf8(), 2);
  for (const test::TestColumn& column : std::vector<test::TestColumn>{
           {"", arrow::null(), "[null, null, null, null]"},
           {"", arrow::boolean(), "[true, null, false, true]"},
           {"", arrow::int64(), "[1, 2, null, 4]"},
           {"", arrow::decimal128(5, 1), R"(["1.0", "2.0", "3.0", "4.0"])"},
           {"", arrow::utf8(), R"(["first", "a longer one", null, "last of all"])"},
           {"", arrow::large_binary(), R"(["first", "a longer one", "", "last of all"])"},
           {"", pairs, R"([["a", "bb"], ["ccc", null], ["ddddd", ""], ["e", "ffffffff"]])"},
           {"", arrow::fixed_size_list(arrow::list(arrow::int8()), 1),
            "[[[1]], [[2, 3, 4]], [[]], [[5, 6]]]"},
           {"", arrow::list(arrow::float32()), "[[1], [2, 3], null, [4, 5, 6]]"}}) {
    const test::BatchPtr rows = test::MakeRows({column});
    for (const test::BatchPtr& slice : {rows, rows->Slice(1, 2), rows->Slice(3)}) {
      ASSERT_OK_AND_ASSIGN(const int64_t referenced, arrow::util::ReferencedBufferSize(*slice));
      EXPECT_EQ(BytesOf(*slice), referenced) << slice->ToString();
    }
  }
}

}  // namespace
}  // namespace pennon
