#pragma once

#include "support/json_rows.h"

namespace pennon::test {

/// Five rows with a column of each kind that SQL knows, at the ends of their ranges.
inline BatchPtr Extremes() {
  using arrow::TimeUnit;
  const char* small = "[null, -2147483648, 2147483647, 0, -1]";
  const char* large = "[-9223372036854775808, null, 9223372036854775807, 0, 1]";
  const char* texts = R"(["", "ßé%_\\", null, "2026-07-01", "12"])";
  const char* lists = "[[1, null], [2, 3], [0, 0], null, [4, 5]]";
  const auto point = arrow::struct_({{"x", arrow::int32()}, {"z", arrow::null()}});
  BatchPtr rows = MakeRows({
      {"nothing", arrow::null(), "[null, null, null, null, null]"},
      {"flag", arrow::boolean(), "[true, false, true, false, null]"},
      {"i8", arrow::int8(), "[-128, 127, 0, null, -1]"},
      {"i64", arrow::int64(), large},
      {"u64", arrow::uint64(), "[18446744073709551615, 0, 1, 2, null]"},
      {"f16", arrow::float16(), "[1.5, null, 0, 65504, -2]"},
      {"f32", arrow::float32(), "[0.1, 3e38, null, -0.0, NaN]"},
      {"f64", arrow::float64(), "[NaN, -Inf, 1e308, null, 2]"},
      {"d128", arrow::decimal128(38, 2),
       R"(["999999999999999999999999999999999999.99", "-0.05", "0.00", null, "1.50"])"},
      {"d256", arrow::decimal256(76, 0), R"(["-9e75", "0", null, "1", "2"])"},
      {"s", arrow::utf8(), texts},
      {"large", arrow::large_utf8(), texts},
      {"dict", arrow::dictionary(arrow::int8(), arrow::utf8()), texts},
      {"codes", arrow::dictionary(arrow::int32(), arrow::int64()), large},
      {"bytes", arrow::large_binary(), texts},
      {"fixed", arrow::fixed_size_binary(2), R"(["ab", null, "é", "12", "ab"])"},
      {"d32", arrow::date32(), small},
      {"d64", arrow::date64(), "[0, -86400000, null, 8640000000000000000, 86400000]"},
      {"ts", arrow::timestamp(TimeUnit::NANO), large},
      {"zoned", arrow::timestamp(TimeUnit::SECOND, "Europe/Paris"), large},
      {"offset", arrow::timestamp(TimeUnit::MICRO, "+05:30"), large},
      {"clock", arrow::time32(TimeUnit::SECOND), "[0, 86399, 1, null, 60]"},
      {"span", arrow::duration(TimeUnit::MILLI), large},
      {"list", arrow::list(arrow::int32()), "[[], [1, null], null, [2], [0, 3, 4]]"},
      {"vector", arrow::fixed_size_list(arrow::float16(), 2), lists},
      {"point", point, "[[1, null], null, [null, null], [2, null], [3, null]]"},
      {"grid", arrow::large_list(arrow::list(arrow::dictionary(arrow::int8(), arrow::utf8()))),
       R"([[["a", null], null], null, [], [[], ["", "a"]], [["é"]]])"},
      {"attrs", arrow::map(arrow::utf8(), arrow::float64()),
       R"([[["a", NaN], ["", null]], [], null, [["12", 1]], [["a", 2], ["a", 3]]])"},
      {"doc", arrow::utf8(),
       R"(["{\"a\":[1e300,{\"a\":null}],\"12\":\"é\"}", "[[],-1]", null, "true", "{}"])"},
  });
  const int doc = rows->num_columns() - 1;
  const auto as_json = arrow::key_value_metadata({"ARROW:extension:name"}, {"arrow.json"});
  rows =
      *rows->SetColumn(doc, rows->schema()->field(doc)->WithMetadata(as_json), rows->column(doc));
  const ArrayPtr thousands = *rows->GetColumnByName("d128")->View(arrow::decimal128(38, -3));
  return *rows->AddColumn(0, "thousands", thousands);
}

}  // namespace pennon::test
