// The limits that docs/sql.md states: each is tried at the limit, and one past it.
#include "harness.h"

namespace pennon::sql {
namespace {

BatchPtr OneRow() {
  return MakeRows({{"n", arrow::int64(), "[1]"},
                   {"b", arrow::boolean(), "[true]"},
                   {"s", arrow::utf8(), R"(["abcdefghij"])"}});
}

/// A way to nest: `core`, with `before` and `after` around it once for each level.
struct Nesting {
  std::string_view before;
  std::string_view core;
  std::string_view after;
  std::string_view result;

  std::string Text(int levels) const {
    std::string text;
    for (int i = 0; i < levels; ++i) text += before;
    text += core;
    for (int i = 0; i < levels; ++i) text += after;
    return text;
  }
};

TEST(Limits, EveryFormNests256Deep) {
  const std::vector<Nesting> forms = {
      {"(", "n", ")", "1"},
      {"", "n", " + n", "257"},
      {"(", "n", " + n)", "257"},
      {"n + (", "n", ")", "257"},
      {"-(", "n", ")", "1"},
      {"NOT ", "b", "", "true"},
      {"NOT (", "b", ")", "true"},
      {"b AND (", "b", ") AND b", "true"},
      {"(", "b", " IS NOT NULL)", "true"},
      {"b NOT IN (", "b", ")", "true"},
      {"(", "b", " NOT BETWEEN false AND false)", "true"},
      {"nullif(", "n", ", 2)", "1"},
      {"abs((", "n", "))", "1"},
      {"coalesce(", "decimal(3, 1) '1.5'", ")", "1.5"},
      {"CAST(", "n", " AS decimal(5, 1))", "1.0"},
      {"", "n", "::int", "1"},
      {"CASE WHEN b THEN ", "n", " END", "1"},
  };
  for (const Nesting& form : forms) {
    SCOPED_TRACE(form.Text(2));
    ASSERT_OK_AND_ASSIGN(const ArrayPtr values, Compute(form.Text(256), OneRow()));
    EXPECT_EQ(values->GetScalar(0).ValueOrDie()->ToString(), form.result);
    for (const int levels : {257, 10'000}) {
      EXPECT_THAT(Compute(form.Text(levels), OneRow()), FailsWith(kInvalid, "256 levels"));
    }
  }
}

TEST(Limits, AFunctionTakesAnyNumberOfArguments) {
  const Nesting many{"", "n", ", n"};
  for (const std::string name : {"coalesce", "greatest"}) {
    EXPECT_EQ(Truth(name + "(" + many.Text(10'000) + ") = 1", OneRow()), "T");
  }
  EXPECT_EQ(Truth("length(concat(" + many.Text(10'000) + ")) = 10001", OneRow()), "T");
}

TEST(Limits, ADecimalHas76Digits) {
  const std::string nines(76, '9');
  EXPECT_EQ(Truth("CAST(decimal(76) '" + nines + "' AS string) = '" + nines + "'", OneRow()), "T");
  EXPECT_THAT(Compute("decimal(76) '" + nines + "' + n", OneRow()),
              FailsWith(kInvalid, "overflows"));
  EXPECT_THAT(Compute("CAST(n AS decimal(77))", OneRow()), FailsWith(kInvalid, "76 digits"));
}

TEST(Limits, AReplacementNamesNineGroups) {
  const std::string call = "regexp_replace(s, '" + Nesting{"(.)"}.Text(10) + "', ";
  EXPECT_THAT(Compute(call + "'$9')", OneRow()), Gives(arrow::utf8(), R"(["i"])"));
  EXPECT_THAT(Compute(call + "'$10')", OneRow()), FailsWith(kUnsupported, "first 9 groups"));
}

TEST(Limits, AStringIsShorterThan2GiB) {
  const auto padded = [](int64_t size) {
    return "rpad(s, " + std::to_string(size) + ", repeat('x', 65536))";
  };
  EXPECT_EQ(Truth("octet_length(" + padded(INT32_MAX) + ") = 2147483647", OneRow()), "T");
  EXPECT_THAT(Compute(padded(int64_t{INT32_MAX} + 1), OneRow()), FailsWith(kInvalid, "2 GiB"));
}

}  // namespace
}  // namespace pennon::sql
