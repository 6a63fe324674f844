#include "file/row_hashes.h"

#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include "support/status.h"

namespace pennon::file {
namespace {

std::vector<uint64_t> HashesOf(const std::shared_ptr<arrow::DataType>& type, std::string_view json,
                               int64_t skipped = 0) {
  return *HashRows(*(*arrow::json::ArrayFromJSONString(type, json))->Slice(skipped));
}

// The values are XXH3's, from its reference implementation, with the lowest bit set.
TEST(RowHashes, NeverChange) {
  EXPECT_THAT(HashesOf(arrow::utf8(), R"(["", null])"),
              ::testing::ElementsAre(0x2d06800538d394c3U, kNullHash));
}

TEST(RowHashes, DependOnlyOnTheValues) {
  const auto texts = HashesOf(arrow::utf8(), R"(["a", null, "b"])");
  EXPECT_EQ(HashesOf(arrow::large_utf8(), R"(["x", "a", null, "b"])", 1), texts);
  EXPECT_EQ(
      HashesOf(arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["b", "a", null, "b"])", 1),
      texts);
  const auto lists = HashesOf(arrow::list(arrow::int32()), "[[1, 2], null, [3, null]]");
  EXPECT_EQ(
      HashesOf(arrow::fixed_size_list(arrow::int32(), 2), "[[0, 0], [1, 2], null, [3, null]]", 1),
      lists);
}

TEST(RowHashes, TellValuesApart) {
  const auto type = arrow::struct_({{"a", arrow::list(arrow::utf8())}, {"b", arrow::boolean()}});
  const auto hashes =
      HashesOf(type, R"([null, [null, null], [[], null], [[null], null], [[""], null],
      [["a", "b"], null], [["b", "a"], null], [["ab"], null], [[], false], [[], true]])");
  EXPECT_EQ(std::set(hashes.begin(), hashes.end()).size(), hashes.size());
}

}  // namespace
}  // namespace pennon::file
