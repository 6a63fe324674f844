#include <limits>

#include "harness.h"

namespace pennon::sql {
namespace {

template <typename T>
class Overflow : public testing::Test {};
using Integers =
    testing::Types<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>;
TYPED_TEST_SUITE(Overflow, Integers);

/// The true result, if `T` can hold it.
template <typename T>
std::optional<T> Exact(T a, char operation, T b) {
  T result = 0;
  const bool overflows = operation == '+'   ? __builtin_add_overflow(a, b, &result)
                         : operation == '-' ? __builtin_sub_overflow(a, b, &result)
                                            : __builtin_mul_overflow(a, b, &result);
  return overflows ? std::nullopt : std::optional(result);
}

TYPED_TEST(Overflow, IsFoundExactlyWhereItHappens) {
  using T = TypeParam;
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kMost = std::numeric_limits<T>::max();
  constexpr T kRoot = T{1} << (4 * sizeof(T));
  const TypePtr type = arrow::CTypeTraits<T>::type_singleton();
  const std::vector<T> edges = {
      kLeast,    kLeast + 1, kLeast / 2, T(-1),         0,         1,    2,
      kRoot / 2, kRoot - 1,  kRoot,      kMost / 2 + 1, kMost - 1, kMost};
  // Enough rows for the vectorized part of a loop, and the last in its tail.
  const auto among_nulls = [](const std::string& value, int place) {
    std::string json = "[";
    for (int row = 0; row < 67; ++row)
      json += (row == place ? value : "null") + (row < 66 ? "," : "]");
    return json;
  };
  int place = 0;
  for (const T a : edges) {
    for (const T b : edges) {
      place = (place + 1) % 67;
      const std::string x = std::to_string(a);
      const std::string y = std::to_string(b);
      const BatchPtr rows =
          MakeRows({{"a", type, among_nulls(x, place)}, {"b", type, among_nulls(y, place)}});
      for (const char operation : {'+', '-', '*'}) {
        const std::string sign = {' ', operation, ' '};
        const std::optional<T> exact = Exact(a, operation, b);
        for (const std::string& text : {"a" + sign + "b", "a" + sign + y, x + sign + "b"}) {
          if (exact) {
            ASSERT_THAT(Compute(text, rows),
                        Gives(type, among_nulls(std::to_string(*exact), place)));
          } else {
            ASSERT_THAT(Compute(text, rows),
                        FailsWith(kInvalid, x + sign + y + " overflows " + type->ToString()));
          }
        }
      }
    }
  }
}

BatchPtr Edges() {
  return MakeRows(
      {{"i", arrow::int8(), "[-128, 127, 1]"},
       {"gap", arrow::int8(), "[null, null, 1]"},
       {"span", arrow::duration(arrow::TimeUnit::NANO), "[-9223372036854775808, 0, 1]"},
       {"day", arrow::date32(), "[-2147483648, 2147483647, 0]"},
       {"far", arrow::date64(), "[-864000000000000000, 864000000000000000, 0]"},
       {"at", arrow::timestamp(arrow::TimeUnit::NANO), "[-1, 9223372036854775807, 0]"},
       {"d", arrow::decimal128(38, 0), "[\"" + std::string(38, '9') + R"(", "0", "1"])"}});
}

TEST(Overflow, IsAnErrorInEveryOperation) {
  for (const char* text : {"-i", "abs(i)", "i / -1", "-span", "span + span", "round(i, -1)",
                           "d + 1", "d * d", "day + 1", "at + span", "at + INTERVAL '1 second'",
                           "CAST(i AS tinyint unsigned)", "to_timestamp(i * 1000000000000)"}) {
    EXPECT_THAT(Compute(text, Edges()), FailsWith(kInvalid, "at character")) << text;
  }
  EXPECT_THAT(Compute("-i", Edges()), FailsWith(kInvalid, "overflows int8"));
  EXPECT_THAT(Compute("abs(i)", Edges()), FailsWith(kInvalid, "overflows int8"));
  EXPECT_THAT(Compute("i / -1", Edges()), FailsWith(kInvalid, "overflows int8"));
}

TEST(Overflow, OfAWallClockIsAnError) {
  const auto at = [](const char* zone, const char* json) {
    return MakeRows({{"at", arrow::timestamp(arrow::TimeUnit::NANO, zone), json}});
  };
  EXPECT_THAT(Compute("at + INTERVAL '1 day'", at("+09:00", "[9223372036854775807]")),
              FailsWith(kInvalid, "out of range"));
  EXPECT_THAT(Compute("at + INTERVAL '1 day'", at("-09:00", "[9223286000000000000]")),
              FailsWith(kInvalid, "out of range"));
  EXPECT_THAT(Compute("year(at)", at("+09:00", "[9223372036854775807]")),
              FailsWith(kInvalid, "out of range"));
}

TEST(Overflow, DoesNotSpoilTheTimeOfADistantDay) {
  const BatchPtr rows =
      MakeRows({{"at", arrow::timestamp(arrow::TimeUnit::SECOND), "[4611686018427387904, -1]"}});
  EXPECT_THAT(Compute("CAST(at AS time(3))", rows),
              Gives(arrow::time32(arrow::TimeUnit::MILLI), "[27904000, 86399000]"));
}

TEST(Overflow, DoesNotHappenWhereAWiderResultIsExact) {
  const auto gives = [](const char* json) { return Gives(arrow::int64(), json); };
  EXPECT_THAT(Compute("i + 100 * 2", Edges()), gives("[72, 327, 201]"));
  EXPECT_THAT(Compute("i % -1", Edges()), Gives(arrow::int8(), "[0, 0, 0]"));
  EXPECT_THAT(Compute("day - date '1970-01-02'", Edges()), gives("[-2147483649, 2147483646, -1]"));
  EXPECT_THAT(Compute("far - day", Edges()), gives("[-7852516352, 7852516353, 0]"));
}

TEST(Overflow, IgnoresWhatLiesUnderANull) {
  const BatchPtr edges = Edges();
  const auto hidden = edges->column(0)->data()->Copy();
  hidden->buffers[0] = edges->column(1)->data()->buffers[0];
  hidden->null_count = 2;
  const BatchPtr rows =
      edges->SetColumn(1, edges->schema()->field(1), arrow::MakeArray(hidden)).ValueOrDie();
  for (const char* text : {"gap + gap", "gap + i", "i + gap", "gap * 2", "3 - gap", "gap + 1"}) {
    EXPECT_THAT(Compute(text, rows), Gives(arrow::int8(), "[null, null, 2]")) << text;
    EXPECT_THAT(Compute(text, rows->Slice(1)), Gives(arrow::int8(), "[null, 2]")) << text;
  }
  for (const char* text : {"abs(-gap)", "-(gap / CAST(-1 AS tinyint))"}) {
    EXPECT_THAT(Compute(text, rows), Gives(arrow::int8(), "[null, null, 1]")) << text;
  }
  EXPECT_THAT(Compute("i + NULL", rows), Gives(arrow::int8(), "[null, null, null]"));
}

TEST(Overflow, IgnoresRowsThatDoNotNeedTheValue) {
  const auto gives = [](const char* json) { return Gives(arrow::int8(), json); };
  EXPECT_THAT(Compute("CASE WHEN i = 1 THEN i + i ELSE i END", Edges()), gives("[-128, 127, 2]"));
  EXPECT_THAT(Compute("CASE WHEN i < 0 THEN i WHEN -i < 0 THEN -i END", Edges()),
              gives("[-128, -127, -1]"));
  EXPECT_THAT(Compute("CASE WHEN i > 0 THEN CASE WHEN i < 9 THEN i + i ELSE -i END END", Edges()),
              gives("[null, -127, 2]"));
  EXPECT_THAT(Compute("coalesce(i, i * i)", Edges()), gives("[-128, 127, 1]"));
  EXPECT_EQ(Truth("i = 1 AND i + i = 2", Edges()), "FFT");
  EXPECT_EQ(Truth("i <> 1 OR i + i = 3", Edges()), "TTF");
  EXPECT_EQ(Truth("i <> 0 OR i > 9223372036854775807 + 1", Edges()), "TTT");
  EXPECT_THAT(Compute("CASE WHEN i > 0 THEN i + i END", Edges()),
              FailsWith(kInvalid, "127 + 127 overflows int8"));
}

}  // namespace
}  // namespace pennon::sql
