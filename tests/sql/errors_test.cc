#include "harness.h"

namespace pennon::sql {
namespace {

BatchPtr Events() {
  return MakeRows({{"score", arrow::int32(), "[1, 0]"},
                   {"country", arrow::utf8(), R"(["fr", "x"])"},
                   {"date", arrow::date32(), "[0, 1]"},
                   {"Twin", arrow::int8(), "[0, 1]"},
                   {"TWIN", arrow::int8(), "[0, 1]"}});
}

TEST(Errors, ShowThePlace) {
  EXPECT_EQ(Truth("country = 'é' AND scoer > 1", Events()),
            "unknown column 'scoer'; did you mean 'score'?\n"
            "at character 19 of the expression:\n"
            "  country = 'é' AND scoer > 1\n"
            "                    ^");
  EXPECT_EQ(Truth("1 + 6 / score > 1", Events()),
            "division by zero\n"
            "at character 7 of the expression:\n"
            "  1 + 6 / score > 1\n"
            "        ^");
}

TEST(Errors, ShowOnlyAnExcerptOfALongExpression) {
  const std::string blanks(5000, ' ');
  const std::string message = Truth(blanks + "nope" + blanks, Events());
  EXPECT_THAT(message, testing::HasSubstr("at character 5001"));
  EXPECT_LT(message.size(), 400);
}

struct Mistake {
  std::string_view text;
  int character;
  std::string_view message;
  ErrorKind kind = kInvalid;
};

TEST(Errors, ThatNeedNoRowsComeFromBinding) {
  const std::vector<Mistake> mistakes = {
      {"", 1, "expected a value, found the end"},
      {"score >", 8, "expected a value"},
      {"score 1", 7, "expected an operator"},
      {"(score > 1", 11, "expected ')'"},
      {"country = 'fr", 11, "quote is not closed"},
      {"score IN ()", 11, "expected a value"},
      {"score # 1", 7, "unexpected character"},
      {"CASE WHEN true THEN true", 25, "expected 'end'"},
      {"zzzzzzzz = 1", 1, "the columns are 'score', 'country'"},
      {"`SCORE` = 1", 1, "did you mean 'score'?"},
      {"twin = 1", 1, "could be 'Twin' or 'TWIN'"},
      {"score.x = 1", 7, "not a struct"},
      {"json_get_str(country, 'a') = 'A'", 1, "did you mean 'json_get_string'?"},
      {"uper(country) = 'A'", 1, "did you mean 'upper'?"},
      {"upper(score) = 'A'", 1, "upper: expected a string, found int32"},
      {"upper() = 'A'", 1, "expected 1 argument, found 0"},
      {"CAST(score AS bigit) = 1", 15, "did you mean 'bigint'?"},
      {"score", 1, "expected a condition, but this is int32"},
      {"true AND country", 10, "expected a condition"},
      {"score = country", 7, "cannot compare int32 with string"},
      {"country + 1 = 2", 9, "cannot compute string + int64"},
      {"date >= '2026-02-30'", 6, "cannot cast '2026-02-30' to date32"},
      {"date >= date 'soon'", 9, "cannot cast 'soon'"},
      {"score > 1 / 0", 11, "division by zero"},
      {"date + INTERVAL '1 eon' > date", 8, "expected an interval"},
      {"regexp_match(country, '(')", 1, "invalid regular expression '(': missing )"},
      {"date_part('eon', date) = 1", 1, "found 'eon'"},
      {"country -> 'a' = 1", 9, "the operator '->'", kUnsupported},
      {"score & 0.5 = 1", 7, "takes integers, not int32 and double"},
      {"digest(country, 'blake3') = x''", 1, "blake3 is not supported", kUnsupported},
      {"json_exists(country, '$.a b')", 1, "invalid JSON path '$.a b' at 'b'"},
      {"json_exists(country, '$?(@ > 1)')", 1, "has a filter", kUnsupported},
      {"json_exists(score, '$')", 1, "expected JSON, found int32"},
      {"country = jsonb '{a: 1}'", 11, "not JSON"},
      {"arrow_cast(score, 'List(Int7)') IS NULL", 1, "the type 'List(Int7)': expected a type"},
      {"arrow_cast(NULL, 'FixedSizeList(9000, FixedSizeBinary(9000))')", 1, "from 1 to 1864"},
      {"from_unixtime(score, 'Mars/Olympus') IS NULL", 1, "unknown time zone 'Mars/Olympus'"},
      {"date_bin(INTERVAL '1 month 1 day', date) = date", 1, "either months or days"},
      {"to_char(date, '%z') = ''", 1, "needs a timestamp with a time zone"},
      {"to_date(country, '%V') = date", 1, "reading the directive '%V'", kUnsupported},
      {"named_struct('a', 1, 'a', 2) IS NULL", 1, "two fields are named 'a'"},
      {"array_filter([1], true) IS NULL", 1, "like x -> x > 0"},
      {"empty(range(100000000))", 7, "more than 16777216 items"},
      {"empty(array_repeat(repeat('x', 1000), 10000000))", 7, "exceed 2 GiB"},
      {"score IN (SELECT 1)", 11, "a subquery", kUnsupported},
      {"regexp_like('a', country)", 1, "must be a constant", kUnsupported},
      {"regexp_like(country, '[a-z&&[^b]]')", 1, "nested character classes", kUnsupported},
      {R"(regexp_like(country, '[\w--\d]'))", 1, "operations on classes", kUnsupported},
      {R"(regexp_like(country, '\<a'))", 1, R"(write \b for the edge)", kUnsupported},
      {R"(regexp_like(country, '\b{start}a'))", 1, R"(write \b for the edge)", kUnsupported},
      {R"("country" = 'fr')", 1, "write `country` for the column"},
      {"score > 9223372036854775807 + 1", 29, "9223372036854775807 + 1 overflows int64"},
      {"greatest(score, 1 / 0) > 1", 19, "division by zero"},
      {"CAST(score AS decimal(score)) = 1", 23, "expected a count of digits"},
      {"to_char(date, '%Q') = ''", 1, "the directive '%Q'", kUnsupported},
  };
  for (const Mistake& mistake : mistakes) {
    SCOPED_TRACE(mistake.text);
    const Status status = Expression::BindFilter(mistake.text, *Events()->schema()).status();
    EXPECT_THAT(status, FailsWith(mistake.kind, mistake.message));
    EXPECT_THAT(status,
                FailsWith(mistake.kind, "character " + std::to_string(mistake.character) + " of"));
  }
}

TEST(Errors, SuggestAFunctionOnlyIfItIsClose) {
  EXPECT_THAT(Truth("lenght(country) = 1", Events()), testing::HasSubstr("mean 'length'?"));
  EXPECT_THAT(Truth("list_lenght([1]) = 1", Events()), testing::HasSubstr("'array_length'?"));
  for (const std::string name : {"md4", "sha1", "min", "sum", "st_area"}) {
    EXPECT_THAT(Truth(name + "(score) = 1", Events()),
                testing::StartsWith("unknown function '" + name + "'\n"));
  }
}

TEST(Errors, NameTheBadValue) {
  EXPECT_THAT(Compute("json_get(country, 'a')", Events()), FailsWith(kInvalid, "of 'fr'"));
  EXPECT_THAT(Compute("decode(country, 'hex')", Events()), FailsWith(kInvalid, "hexadecimal"));
  EXPECT_THAT(Compute("decode(country, 'base64')", Events()), FailsWith(kInvalid, "not base64"));
  EXPECT_THAT(Compute("score << 31", Events()), FailsWith(kInvalid, "1 << 31 overflows int32"));
  EXPECT_THAT(Compute("score >> 32", Events()), FailsWith(kInvalid, "only by 0 to 31"));
  EXPECT_THAT(Compute("make_map(1, 1, score, 2)", Events()), FailsWith(kInvalid, "key twice"));
  EXPECT_THAT(Compute("array_distance([1], range(score))", Events()),
              FailsWith(kInvalid, "have 1 and 0 items"));
  EXPECT_THAT(Compute("arrow_cast(range(score), 'FixedSizeList(1, Int8)')", Events()),
              FailsWith(kInvalid, "a list of 0 items"));
  EXPECT_THAT(Compute("json_extract('[[[[[[1]]]]]]', repeat('[0,0,0,0,0]', 6))", Events()),
              FailsWith(kInvalid, "too many times"));
  EXPECT_THAT(Compute("'\xFF'", Events()), FailsWith(kInvalid, "not valid UTF-8"));
  EXPECT_THAT(Compute("CAST(country AS int)", Events()), FailsWith(kInvalid, "'fr' to int32"));
  EXPECT_THAT(Compute("CAST(score + 200 AS tinyint)", Events()), FailsWith(kInvalid, "'201'"));
  EXPECT_THAT(Compute("sqrt(score - 1)", Events()), FailsWith(kInvalid, "square root of -1"));
  EXPECT_THAT(Compute("make_date(2026, 2, 29 + score)", Events()),
              FailsWith(kInvalid, "2026-2-30"));
  EXPECT_THAT(Compute("to_date(country, '%F')", Events()),
              FailsWith(kInvalid, "'fr' is not a date"));
  EXPECT_THAT(Compute("repeat(country, 1 + 2000000000)", Events()), FailsWith(kInvalid, "2 GiB"));
}

}  // namespace
}  // namespace pennon::sql
