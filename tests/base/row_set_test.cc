#include "base/row_set.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace pennon {
namespace {

std::vector<int64_t> Members(const RowSet& rows) {
  std::vector<int64_t> members;
  for (const Range range : rows.ranges()) {
    for (int64_t row = range.begin; row < range.end; ++row) members.push_back(row);
  }
  return members;
}

RowSet RandomRows(std::mt19937& random, int64_t limit) {
  RowSet rows;
  const auto density = random() % 101;
  for (int64_t row = 0; row < limit; ++row) {
    if (random() % 100 < density) rows.Add(row);
  }
  return rows;
}

TEST(RowSet, AgreesWithAPlainList) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    const RowSet rows = RandomRows(random, 60);
    const std::vector<int64_t> members = Members(rows);
    const Range window{int64_t(random() % 30), int64_t(30 + random() % 40)};
    RowSet inside;
    RowSet outside;
    for (int64_t row = window.begin; row < window.end; ++row) {
      std::ranges::binary_search(members, row) ? inside.Add(row - 3) : outside.Add(row);
    }
    EXPECT_EQ(rows.Within(window, -3), inside);
    EXPECT_EQ(rows.Complement(window), outside);

    const RowSet positions = RandomRows(random, rows.size());
    RowSet selected;
    for (const int64_t position : Members(positions)) selected.Add(members[position]);
    EXPECT_EQ(rows.Select(positions), selected);
  }
}

TEST(RowSet, SliceStopsAtTheEnd) {
  const RowSet rows({10, 20});
  EXPECT_EQ(rows.Slice(8, INT64_MAX), RowSet({18, 20}));
  EXPECT_TRUE(rows.Slice(11, 5).empty());
}

}  // namespace
}  // namespace pennon
