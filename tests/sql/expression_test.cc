#include "sql/expression.h"

#include <thread>

#include "harness.h"

namespace pennon::sql {
namespace {

using testing::ElementsAre;

BatchPtr Nested() {
  const auto point = arrow::struct_({{"x", arrow::int32()}, {"y", arrow::int32()}});
  return MakeRows({{"id", arrow::int64(), "[1, 2, 3]"},
                   {"point", point, "[[1, 2], [null, 4], null]"},
                   {"a.b", arrow::utf8(), R"(["x", "y", null])"},
                   {"path", arrow::list(point), "[[[5, 6]], [], null]"}});
}

std::vector<ColumnPath> ColumnsOf(std::string_view text) {
  return Expression::Bind(text, *Nested()->schema()).ValueOrDie().columns();
}

TEST(Expression, ListsEachColumnOnce) {
  EXPECT_THAT(ColumnsOf("ID + point.x + id"),
              ElementsAre(ColumnPath{"id"}, ColumnPath{"point", "x"}));
  EXPECT_THAT(ColumnsOf("point.x = 1 OR point IS NULL"), ElementsAre(ColumnPath{"point"}));
  EXPECT_THAT(ColumnsOf("`a.b`"), ElementsAre(ColumnPath{"a.b"}));
  EXPECT_THAT(ColumnsOf("1 + 1"), ElementsAre());
}

TEST(Expression, SplitsAFilterByColumnUntilATermCanFail) {
  const auto steps = [](std::string_view text) {
    const Expression filter = Expression::BindFilter(text, *Nested()->schema()).ValueOrDie();
    std::vector<std::string> described;
    for (const Expression& step : filter.Steps()) {
      std::string& columns = described.emplace_back(step.can_fail() ? "!" : "");
      for (const ColumnPath& path : step.columns()) columns += " " + path.back();
    }
    return described;
  };
  EXPECT_THAT(steps("id > 1 AND (point.x = 1 AND id < 3)"), ElementsAre(" id", " x"));
  EXPECT_THAT(steps("id > 1 AND id < point.x"), ElementsAre(" id", " id x"));
  EXPECT_THAT(steps("id > 1 OR point.x = 1"), ElementsAre(" id x"));
  EXPECT_THAT(steps("id <> 0 AND 6 / id > 1 AND point.x = 1 AND id < 3"),
              ElementsAre(" id", "! id x"));
  EXPECT_THAT(steps("true"), ElementsAre(""));
}

TEST(Expression, ReadsNestedFields) {
  EXPECT_THAT(Compute("point.x", Nested()), Gives(arrow::int32(), "[1, null, null]"));
  EXPECT_THAT(Compute("point['y']", Nested()), Gives(arrow::int32(), "[2, 4, null]"));
  EXPECT_THAT(Compute("path[1].y", Nested()), Gives(arrow::int32(), "[6, null, null]"));
}

TEST(Expression, FindsColumnsByName) {
  ASSERT_OK_AND_ASSIGN(const auto sum, Expression::Bind("id + point.y", *Nested()->schema()));
  const auto run = [&](const std::vector<TestColumn>& columns) {
    return sum.Evaluate(*MakeRows(columns), arrow::default_memory_pool());
  };
  const TestColumn only_y{"point", arrow::struct_({{"y", arrow::int32()}}), "[[10]]"};
  const TestColumn only_x{"point", arrow::struct_({{"x", arrow::int32()}}), "[[10]]"};
  EXPECT_THAT(run({only_y, {"id", arrow::int64(), "[1]"}}), Gives(arrow::int64(), "[11]"));
  EXPECT_THAT(run({only_y}), FailsWith(kInvalid, "lack the column 'id'"));
  EXPECT_THAT(run({only_x, {"id", arrow::int64(), "[1]"}}), FailsWith(kInvalid, "'point.y'"));
  EXPECT_THAT(run({only_y, {"id", arrow::int8(), "[1]"}}), FailsWith(kInvalid, "bound to int64"));
}

TEST(Expression, GivesAValueForEachRowWithoutColumns) {
  const auto none = arrow::RecordBatch::Make(arrow::schema({}), 2, arrow::ArrayVector());
  EXPECT_THAT(Compute("upper('a')", none), Gives(arrow::utf8(), R"(["A", "A"])"));
  EXPECT_EQ(Truth("NULL", none), "NN");
  EXPECT_THAT(Compute("id * 2", Nested()->Slice(0, 0)), Gives(arrow::int64(), "[]"));
}

TEST(Expression, IsSharedByThreads) {
  const BatchPtr rows = Nested();
  ASSERT_OK_AND_ASSIGN(
      const auto filter,
      Expression::BindFilter("id IN (1, 3, 4, 5, 6, 7, 8, 9, 10) AND lpad(`a.b`, 2) LIKE '_x'",
                             *rows->schema()));
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 200; ++i) {
        EXPECT_THAT(filter.Evaluate(*rows, arrow::default_memory_pool()),
                    Gives(arrow::boolean(), "[true, false, null]"));
      }
    });
  }
}

std::string Repeated(int count, std::string_view before, std::string_view after) {
  std::string text;
  for (int i = 2; i < count + 2; ++i) text.append(before).append(std::to_string(i)).append(after);
  return text;
}

TEST(Expression, TakesLongListsAndChains) {
  EXPECT_EQ(Truth("id IN (" + Repeated(100'000, "", ", ") + "0)", Nested()), "FTT");
  EXPECT_EQ(Truth("`a.b` NOT IN (" + Repeated(100'000, "'", "', ") + "'y')", Nested()), "TFN");
  EXPECT_EQ(Truth(Repeated(10'000, "id = ", " OR ") + "false", Nested()), "FTT");
  EXPECT_EQ(Truth(Repeated(10'000, "(id >= ", " AND id < 3) OR ") + "false", Nested()), "FTF");
  EXPECT_EQ(Truth(Repeated(10'000, "6 / id <> ", " AND ") + "true", Nested()->Slice(1)), "FF");
  EXPECT_EQ(Truth("CASE id" + Repeated(2'000, " WHEN ", " THEN true") + " END", Nested()), "NTT");
}

TEST(Expression, RefusesTheNameOfAColumnInDoubleQuotes) {
  EXPECT_THAT(Compute(R"(lower("a.b"))", Nested()), FailsWith(kInvalid, "write `a.b` for"));
  EXPECT_THAT(Compute(R"("point".x)", Nested()), FailsWith(kInvalid, "write `point` for"));
  EXPECT_THAT(Compute(R"("point.x")", Nested()), FailsWith(kInvalid, "write `point`.`x` for"));
  EXPECT_THAT(Compute(R"("a`b")", MakeRows({{"a`b", arrow::int8(), "[1]"}})),
              FailsWith(kInvalid, "write `a``b` for"));
  EXPECT_THAT(Compute(R"(point["x"])", Nested()), Gives(arrow::int32(), "[1, null, null]"));
  EXPECT_EQ(Truth(R"('id' = lower("ID") AND "id.x" <> "point.z" AND "" <> ".")", Nested()), "TTT");
}

TEST(ColumnPath, ResolvesNames) {
  const auto schema = Nested()->schema();
  EXPECT_EQ(*ResolveColumn("a.b", *schema), ColumnPath{"a.b"});
  EXPECT_EQ(*ResolveColumn("`point`.X", *schema), (ColumnPath{"point", "x"}));
  EXPECT_THAT(ResolveColumn("piont", *schema), FailsWith(kInvalid, "did you mean 'point'?"));
  EXPECT_THAT(ResolveColumn("id.x", *schema), FailsWith(kInvalid, "not a struct"));
  EXPECT_THAT(ResolveColumn("`id", *schema), FailsWith(kInvalid, "misplaced backtick"));
}

}  // namespace
}  // namespace pennon::sql
