#include "sql/memory_cap.h"

#include "harness.h"

namespace pennon::sql {
namespace {

constexpr int64_t kCap = 2 << 20;

/// Rows of `size` 1000, but for one that alone is larger than the cap.
BatchPtr Sizes() {
  std::string json = "[1000";
  for (int row = 1; row < 10'000; ++row) json += row == 7000 ? ", 3000000" : ", 1000";
  return MakeRows({{"size", arrow::int64(), json + "]"}});
}

TEST(MemoryCap, RefusesResultsAndIntermediateValues) {
  const BatchPtr rows = Sizes()->Slice(0, 5000);
  for (const char* text :
       {"repeat('x', size)", "length(lpad('', size))", "repeat('x', 1000)",
        "repeat('x', 1000) || size", "repeat('x', 500000)", "range(size)", "array_repeat(1, size)",
        "array_resize([1], size)", "array_append(range(1000), size)",
        "array_transform(range(1000), x -> size)", "string_to_array(repeat('x', size / 5), NULL)",
        "array_scale(range(1000), size)",
        "json_extract(size || '', '$') || encode(repeat('x', size / 5), 'hex')"}) {
    ASSERT_OK_AND_ASSIGN(const Expression wide, Expression::Bind(text, *rows->schema()));
    MemoryCap cap(kCap);
    EXPECT_TRUE(wide.Evaluate(*rows, arrow::default_memory_pool()).status().IsOutOfMemory())
        << text;
    EXPECT_TRUE(cap.refused());
    EXPECT_LE(cap.peak(), kCap);
  }
}

TEST(MemoryCap, MakesAFilterTakeFewerRowsAtATime) {
  MemoryCap cap(kCap);
  std::string expected(10'000, 'F');
  expected[7000] = 'T';
  EXPECT_EQ(Truth("length(repeat('x', size)) > 1000", Sizes()), expected);
}

TEST(BatchSizer, FollowsTheWidthOfTheRows) {
  const BatchPtr rows = Sizes();
  ASSERT_OK_AND_ASSIGN(const auto wide, Expression::Bind("repeat('x', size)", *rows->schema()));
  BatchSizer sizer;
  int attempts = 0;
  for (int64_t done = 0; done < rows->num_rows();) {
    ArrayPtr values;
    const auto attempt = [&](int64_t count) -> Result<int64_t> {
      ++attempts;
      ARROW_ASSIGN_OR_RAISE(values,
                            wide.Evaluate(*rows->Slice(done, count), arrow::default_memory_pool()));
      return count;
    };
    ASSERT_OK_AND_ASSIGN(const int64_t count, sizer.Fit(rows->num_rows() - done, kCap, attempt));
    EXPECT_EQ(values->length(), count);
    EXPECT_TRUE(count == 1 || values->data()->buffers[2]->size() <= kCap);
    done += count;
  }
  EXPECT_LT(attempts, 200);
}

}  // namespace
}  // namespace pennon::sql
