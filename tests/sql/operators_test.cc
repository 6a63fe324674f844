#include <random>

#include "harness.h"

namespace pennon::sql {
namespace {

using arrow::TimeUnit;

TEST(Logic, HasThreeValues) {
  const BatchPtr rows = MakeRows(
      {{"a", arrow::boolean(), "[true, true, true, false, false, false, null, null, null]"},
       {"b", arrow::boolean(), "[true, false, null, true, false, null, true, false, null]"}});
  EXPECT_EQ(Truth("a AND b", rows), "TFNFFFNFN");
  EXPECT_EQ(Truth("a OR b", rows), "TTTTFNTNN");
  EXPECT_EQ(Truth("NOT a", rows), "FFFTTTNNN");
  EXPECT_EQ(Truth("a IS TRUE", rows), "TTTFFFFFF");
  EXPECT_EQ(Truth("a IS NOT FALSE", rows), "TTTFFFTTT");
  EXPECT_EQ(Truth("a IS UNKNOWN", rows), "FFFFFFTTT");
  EXPECT_EQ(Truth("a IS DISTINCT FROM b", rows), "FTTTFTTTF");
  EXPECT_EQ(Truth("a IN (b, false)", rows), "TFNTTTNNN");
  EXPECT_EQ(Truth("a NOT IN (true, NULL)", rows), "FFFNNNNNN");
}

TEST(Logic, LeavesOutWhatARowDoesNotNeed) {
  const BatchPtr rows = MakeRows(
      {{"n", arrow::int64(), "[2, 0, null, 3]"}, {"s", arrow::utf8(), R"(["x", "7", "8", "y"])"}});
  const auto gives = [](const char* json) { return Gives(arrow::int64(), json); };
  EXPECT_THAT(Compute("CASE WHEN n <> 0 THEN 6 / n ELSE -1 END", rows), gives("[3, -1, -1, 2]"));
  EXPECT_THAT(Compute("CASE n WHEN 0 THEN 0 ELSE 6 % n END", rows), gives("[0, 0, null, 0]"));
  EXPECT_THAT(Compute("CASE WHEN n = 0 THEN 0 WHEN 6 / n = 3 THEN 1 END", rows),
              gives("[1, 0, null, null]"));
  EXPECT_THAT(Compute("CASE WHEN n > 9 THEN 1 / 0 ELSE n END", rows), gives("[2, 0, null, 3]"));
  EXPECT_THAT(Compute("coalesce(n, CAST(s AS int), 1 / 0)", rows), gives("[2, 0, 8, 3]"));
  EXPECT_THAT(Compute("CASE WHEN n <> 2 THEN CASE WHEN n > 0 THEN 6 / n / (n - 2) END END", rows),
              gives("[null, null, null, 2]"));
  EXPECT_EQ(Truth("n <> 0 AND 6 / n = 3", rows), "TFNF");
  EXPECT_EQ(Truth("n = 0 OR 6 / n = 3", rows), "TTNF");
  EXPECT_THAT(Compute("CASE WHEN n < 3 THEN 6 / n END", rows),
              FailsWith(kInvalid, "division by zero"));
}

TEST(Logic, ChoosesAmongAnyNumberOfBranches) {
  std::string numbers = "[null";
  for (int n = 0; n < 50; ++n) numbers += ", " + std::to_string(n);
  const BatchPtr rows = MakeRows({{"n", arrow::int64(), numbers + "]"}});
  std::string branches;
  for (int count = 1; count <= 52; ++count) {
    const std::string last = std::to_string(count - 1);
    branches += " WHEN n <= " + last + " THEN " + (count % 2 == 0 ? "n || ''" : "'" + last + "'");
    for (const std::string otherwise : {"null", R"("else")"}) {
      std::string expected = "[" + otherwise;
      for (int n = 0; n < 50; ++n) {
        expected += ", " + (n < count ? '"' + std::to_string(n) + '"' : otherwise);
      }
      ASSERT_THAT(Compute("CASE" + branches + " ELSE " + otherwise + " END", rows),
                  Gives(arrow::utf8(), expected + "]"))
          << count;
    }
  }
}

TEST(Comparison, TakesADateAsAString) {
  const char* moments = R"(["2026-06-30 23:59:59", "2026-07-01 00:00:00", null])";
  const char* texts = R"(["2026-06-30", "2026-07-01", null])";
  const std::vector<TestColumn> columns = {
      {"date", arrow::date32(), "[20634, 20635, null]"},
      {"date", arrow::date64(), "[1782777600000, 1782864000000, null]"},
      {"date", arrow::timestamp(TimeUnit::SECOND), moments},
      {"date", arrow::timestamp(TimeUnit::NANO, "UTC"), moments},
      {"date", arrow::timestamp(TimeUnit::MILLI, "Asia/Tokyo"),
       R"(["2026-06-30 14:59:59", "2026-06-30 15:00:00", null])"},
      {"date", arrow::utf8(), texts},
      {"date", arrow::large_utf8(), texts},
      {"date", arrow::dictionary(arrow::int8(), arrow::utf8()), texts},
  };
  for (const TestColumn& column : columns) {
    SCOPED_TRACE(column.type->ToString());
    const BatchPtr rows = MakeRows({column});
    EXPECT_EQ(Truth("date >= '2026-07-01'", rows), "FTN");
    EXPECT_EQ(Truth("'2026-07-01' > date", rows), "TFN");
    EXPECT_EQ(Truth("date BETWEEN '2026-07-01' AND '9999-12-31'", rows), "FTN");
    EXPECT_EQ(Truth("date IN ('2026-07-01', '2026-07-02')", rows), "FTN");
  }
}

TEST(Comparison, KeepsNanosecondsBesideADateThatTheyCannotHold) {
  const BatchPtr rows = MakeRows({{"t", arrow::timestamp(TimeUnit::NANO), "[0, 1]"}});
  EXPECT_EQ(Truth("t = '1970-01-01' OR t = '9999-12-31'", rows), "TF");
}

TEST(Comparison, OrdersNanLastAndZerosTogether) {
  const BatchPtr rows = MakeRows({{"x", arrow::float32(), "[NaN, -0.0, 0.1, Inf]"}});
  EXPECT_EQ(Truth("x > 1e30", rows), "TFFT");
  EXPECT_EQ(Truth("x = x", rows), "TTTT");
  EXPECT_EQ(Truth("x = 0.1", rows), "FFTF");
  EXPECT_EQ(Truth("x IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)", rows), "FTFF");
}

TEST(Comparison, IsExactForIntegersAndDecimals) {
  const BatchPtr rows = MakeRows({{"u", arrow::uint64(), "[18446744073709551615, 0]"},
                                  {"i", arrow::int8(), "[-1, 0]"},
                                  {"d", arrow::decimal128(38, 20),
                                   R"(["0.10000000000000000001", "0.10000000000000000000"])"}});
  EXPECT_EQ(Truth("u > i", rows), "TF");
  EXPECT_EQ(Truth("u = 18446744073709551614", rows), "FF");
  EXPECT_EQ(Truth("i < 16 * 16 AND i > -0.5", rows), "FT");
  EXPECT_EQ(Truth("d > 0.1", rows), "TF");
  EXPECT_EQ(Truth("d < 1e30", rows), "TT");
}

TEST(Comparison, FindsStringsOfEverySize) {
  const std::string letters = "abcdefghijklmnopqrstuvwxyz";
  std::string json = "[null";
  for (size_t size = 0; size < 20; ++size) {
    json.append(",\"")
        .append(letters, 0, size)
        .append("\",\"")
        .append(letters, 0, size)
        .append("!\"");
  }
  json += R"(,"a"])";  // Within a word of the end of the buffer.
  for (const TypePtr& type : {arrow::utf8(), arrow::large_utf8(), arrow::binary()}) {
    for (size_t size = 0; size < 20; ++size) {
      std::string expected = "N" + std::string(40, 'F') + (size == 1 ? 'T' : 'F');
      expected[1 + 2 * size] = 'T';
      EXPECT_EQ(Truth("s = '" + letters.substr(0, size) + "'", MakeRows({{"s", type, json}})),
                expected);
    }
  }
}

TEST(Arithmetic, FollowsLance) {
  const BatchPtr rows = MakeRows({{"i", arrow::int8(), "[-7, 127]"}});
  EXPECT_THAT(Compute("i - 1", rows), Gives(arrow::int8(), "[-8, 126]"));
  EXPECT_THAT(Compute("i + 1000", rows), Gives(arrow::int64(), "[993, 1127]"));
  EXPECT_THAT(Compute("1 + i * 2", rows), Gives(arrow::int64(), "[-13, 255]"));
  EXPECT_THAT(Compute("i * 0.5", rows), Gives(arrow::float64(), "[-3.5, 63.5]"));
  EXPECT_THAT(Compute("i / 2", rows), Gives(arrow::int8(), "[-3, 63]"));
  EXPECT_THAT(Compute("i % 2", rows), Gives(arrow::int8(), "[-1, 1]"));
  EXPECT_THAT(Compute("-9223372036854775808 / (i / -i)", rows), FailsWith(kInvalid, "overflow"));
}

TEST(Arithmetic, RemaindersByAConstantAreThoseOfDividing) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc51-cpp,bugprone-random-generator-seed)
  std::vector<int64_t> numbers = {INT64_MIN, INT64_MAX};
  for (int bits = 0; bits < 63; ++bits) {
    const int64_t power = int64_t{1} << bits;
    const auto between = power + static_cast<int64_t>(random() % power);
    for (const int64_t size : {power - 1, power, power + 1, between}) {
      numbers.insert(numbers.end(), {size, -size});
    }
  }
  std::string json = "[7, null";
  for (const int64_t number : numbers) json += ", " + std::to_string(number);
  const BatchPtr rows = MakeRows({{"i", arrow::int64(), json + "]"}})->Slice(1);
  for (const int64_t divisor : numbers) {
    if (divisor == 0) continue;
    ASSERT_OK_AND_ASSIGN(const auto result, Compute("i % " + std::to_string(divisor), rows));
    const auto& remainders = static_cast<const arrow::Int64Array&>(*result);
    ASSERT_TRUE(remainders.IsNull(0));
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      ASSERT_EQ(remainders[i + 1], divisor == -1 ? 0 : numbers[i] % divisor)
          << numbers[i] << " % " << divisor;
    }
  }
}

}  // namespace
}  // namespace pennon::sql
