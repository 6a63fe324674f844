#include "sql/eval/conversions.h"

#include <array>
#include <cmath>

#include <arrow/compute/api.h>
#include <arrow/util/utf8.h>

#include "sql/characters.h"
#include "sql/eval/decimal.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

using arrow::Type;
using Text = std::string_view;
using Whole = std::optional<__int128_t>;

/// The integer type in which a date, timestamp, time or duration type is stored.
TypePtr StorageOf(const arrow::DataType& type) {
  return type.bit_width() == 32 ? arrow::int32() : arrow::int64();
}

/// Builds integers or temporal values from `whole(In)`, with null where the result does not fit.
template <typename In, typename Function>
Result<Datum> ToWhole(const Datum& values, const TypePtr& to, const Rows& rows, Function whole) {
  const __int128_t span = __int128_t{1} << to->bit_width();
  const __int128_t least = arrow::is_unsigned_integer(*to) ? 0 : -span / 2;
  const auto bits = [&](const In& value) -> std::optional<int64_t> {
    const Whole result = whole(value);
    if (!result || *result < least || *result >= least + span) return std::nullopt;
    return static_cast<int64_t>(*result);
  };
  ARROW_ASSIGN_OR_RAISE(Datum result, (MapRows<int64_t, In>(arrow::int64(), {values}, rows, bits)));
  ARROW_ASSIGN_OR_RAISE(result, Unchecked(result, Is(*to, kInteger) ? to : StorageOf(*to), rows));
  return Retyped(result, to);
}

/// Calls `convert` with the integers as int64 or uint64, and with a zero of that type.
template <typename Function>
Result<Datum> WithIntegers(const Datum& values, const Rows& rows, Function convert) {
  if (values.type()->id() == Type::UINT64) return convert(values, uint64_t{});
  ARROW_ASSIGN_OR_RAISE(const Datum wide, Unchecked(values, arrow::int64(), rows));
  return convert(wide, int64_t{});
}

Result<Datum> IntegerToWhole(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (IsLossless(values.type(), to)) return Unchecked(values, to, rows);
  return WithIntegers(values, rows, [&]<typename T>(const Datum& wide, T) {
    return ToWhole<T>(wide, to, rows, [](T value) { return value; });
  });
}

Result<Datum> FloatToWhole(const Datum& values, const TypePtr& to, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum wide, Unchecked(values, arrow::float64(), rows));
  return ToWhole<double>(wide, to, rows, [](double value) -> Whole {
    if (std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
    return std::abs(value) < 0x1p64 ? Whole(static_cast<__int128_t>(value)) : std::nullopt;
  });
}

Result<Datum> DecimalToWhole(const Datum& values, const TypePtr& to, const Rows& rows) {
  const int scale = DecimalFor(values.type())->scale();
  return ToWhole<Decimal>(values, to, rows, [scale](const Decimal& value) -> Whole {
    const std::optional<Decimal> whole = Shift(value, -scale, Rounding::kTowardZero);
    if (!whole || !whole->FitsInPrecision(20)) return std::nullopt;
    const auto words = whole->little_endian_array();
    return static_cast<__int128_t>(__uint128_t{words[1]} << 64 | words[0]);
  });
}

/// Arrow converts half floats only to and from other floats.
Result<Datum> ThroughFloat(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (values.type()->id() != Type::HALF_FLOAT && to->id() != Type::HALF_FLOAT) {
    return Unchecked(values, to, rows);
  }
  ARROW_ASSIGN_OR_RAISE(const Datum floats, Unchecked(values, arrow::float32(), rows));
  return Unchecked(floats, to, rows);
}

Result<Datum> DecimalToFloat(const Datum& values, const TypePtr& to, const Rows& rows) {
  const int scale = DecimalFor(values.type())->scale();
  const auto convert = [scale](const Decimal& value) { return DecimalToDouble(value, scale); };
  ARROW_ASSIGN_OR_RAISE(const Datum wide,
                        (MapRows<double, Decimal>(arrow::float64(), {values}, rows, convert)));
  return Unchecked(wide, to, rows);
}

/// Builds decimals from `unscaled(In, scale)`, with null where the result does not fit.
template <typename In, typename Function>
Result<Datum> ToDecimal(const Datum& values, const TypePtr& to, const Rows& rows,
                        Function unscaled) {
  const auto type = DecimalFor(to);
  return MapRows<Decimal, In>(to, {values}, rows, [&](const In& value) {
    return Fit(unscaled(value, type->scale()), *type);
  });
}

Result<Datum> IntegerToDecimal(const Datum& values, const TypePtr& to, const Rows& rows) {
  return WithIntegers(values, rows, [&]<typename T>(const Datum& wide, T) {
    return ToDecimal<T>(wide, to, rows, [](T value, int scale) { return Shift(value, scale); });
  });
}

Result<Datum> FloatToDecimal(const Datum& values, const TypePtr& to, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum wide, Unchecked(values, arrow::float64(), rows));
  return ToDecimal<double>(wide, to, rows, DecimalFromDouble);
}

Result<Datum> DecimalToDecimal(const Datum& values, const TypePtr& to, const Rows& rows) {
  const int from = DecimalFor(values.type())->scale();
  return ToDecimal<Decimal>(values, to, rows, [from](const Decimal& value, int scale) {
    return Shift(value, scale - from);
  });
}

Result<Datum> StringToDecimal(const Datum& values, const TypePtr& to, const Rows& rows) {
  return ToDecimal<Text>(values, to, rows, [](Text text, int scale) {
    const std::optional<WrittenDecimal> parsed = ParseDecimal(TrimSpace(text));
    return parsed ? Shift(parsed->value, scale - parsed->scale) : std::nullopt;
  });
}

Result<Datum> StringToBoolean(const Datum& values, const TypePtr& to, const Rows& rows) {
  return MapRows<bool, Text>(to, {values}, rows, ParseBoolean);
}

Result<Datum> StringToInteger(const Datum& values, const TypePtr& to, const Rows& rows) {
  return ToWhole<Text>(values, to, rows, ParseInteger);
}

Result<Datum> StringToFloat(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (to->id() == Type::DOUBLE)
    return MapRows<double, Text>(to, {values}, rows, ParseFloat<double>);
  ARROW_ASSIGN_OR_RAISE(const Datum floats, (MapRows<float, Text>(arrow::float32(), {values}, rows,
                                                                  ParseFloat<float>)));
  return Unchecked(floats, to, rows);
}

Result<Datum> StringToTime(const Datum& values, const TypePtr& to, const Rows& rows) {
  return ToWhole<Text>(values, to, rows, [tick = NanosPerTick(*to)](Text text) -> Whole {
    const std::optional<int64_t> nanos = ParseTime(text);
    return nanos ? Whole(*nanos / tick) : std::nullopt;
  });
}

/// Text without an offset is a wall-clock time in the zone of `to`.
Result<Datum> StringToMoment(const Datum& values, const TypePtr& to, const Rows& rows) {
  const auto parse = [tick = NanosPerTick(*to)](Text text) -> Whole {
    const std::optional<WrittenMoment> moment = ParseMoment(text);
    return moment ? Whole(FloorDivide(moment->nanos, tick)) : std::nullopt;
  };
  ARROW_ASSIGN_OR_RAISE(Datum written, ToWhole<Text>(values, to, rows, parse));
  if (ZoneOf(*to).empty()) return written;
  ARROW_ASSIGN_OR_RAISE(const Datum local,
                        FromWallClock(Retyped(written, arrow::timestamp(UnitOf(*to))), ZoneOf(*to),
                                      Unclear::kNull, rows));
  ARROW_ASSIGN_OR_RAISE(const Datum has_offset,
                        (MapRows<bool, Text>(arrow::boolean(), {values}, rows, [](Text text) {
                          return ParseMoment(text).value_or(WrittenMoment()).has_offset;
                        })));
  return Call("if_else", {has_offset, written, local}, rows);
}

/// Bytes of a fixed size must have that size.
Result<Datum> ToBytes(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (to->id() != Type::FIXED_SIZE_BINARY) return Unchecked(values, to, rows);
  ARROW_ASSIGN_OR_RAISE(const Datum bytes, Unchecked(values, arrow::large_binary(), rows));
  ARROW_ASSIGN_OR_RAISE(const auto reader, ValueReader<Text>::Of(bytes, rows));
  arrow::FixedSizeBinaryBuilder fixed(to, rows.pool());
  for (int64_t row = 0; row < rows.length(); ++row) {
    const bool fits = reader.IsValid(row) && std::ssize(reader[row]) == to->byte_width();
    ARROW_RETURN_NOT_OK(fits ? fixed.Append(reader[row]) : fixed.AppendNull());
  }
  return fixed.Finish().As<Datum>();
}

Result<Datum> BinaryToString(const Datum& values, const TypePtr& to, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum bytes, Unchecked(values, arrow::large_binary(), rows));
  return MapRows<Text, Text>(to, {bytes}, rows, [](Text text) {
    return arrow::util::ValidateUTF8(text) ? std::optional(text) : std::nullopt;
  });
}

Result<Datum> FloatToString(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (values.type()->id() == Type::DOUBLE) {
    return MapRows<Text, double>(to, {values}, rows, [](double x) { return FormatFloat(x); });
  }
  const bool half = values.type()->id() == Type::HALF_FLOAT;
  ARROW_ASSIGN_OR_RAISE(const Datum floats, Unchecked(values, arrow::float32(), rows));
  return MapRows<Text, float>(
      to, {floats}, rows, [half](float x) { return half ? FormatHalfFloat(x) : FormatFloat(x); });
}

/// Arrow would write small values with an exponent.
Result<Datum> DecimalToString(const Datum& values, const TypePtr& to, const Rows& rows) {
  const int scale = DecimalFor(values.type())->scale();
  return MapRows<Text, Decimal>(to, {values}, rows, [scale](const Decimal& value) {
    std::string text = Decimal(Decimal::Abs(value)).ToIntegerString();
    if (scale <= 0) {
      text.append(-scale, '0');
    } else {
      text.insert(0, std::max(scale + 1 - static_cast<int>(text.size()), 0), '0');
      text.insert(text.size() - scale, 1, '.');
    }
    return value.IsNegative() ? "-" + text : text;
  });
}

Result<Datum> TemporalToString(const Datum& values, const TypePtr& to, const Rows& rows) {
  const arrow::DataType& type = *values.type();
  const int64_t tick = NanosPerTick(type);
  ARROW_ASSIGN_OR_RAISE(const Datum ticks, Ticks(values, rows));
  if (type.id() == Type::DATE32) return MapRows<Text, int64_t>(to, {ticks}, rows, FormatDate);
  if (Is(type, kTime)) {
    return MapRows<Text, int64_t>(to, {ticks}, rows, [tick](int64_t time) {
      const bool valid = time >= 0 && time < kNanosPerDay / tick;
      return valid ? std::optional(FormatTime(time * tick)) : std::nullopt;
    });
  }
  ARROW_ASSIGN_OR_RAISE(const Datum clock, ToWallClock(values, rows));
  const bool zoned = !ZoneOf(type).empty();
  return MapRows<Text, int64_t, int64_t>(to, {clock, ticks}, rows, [=](int64_t local, int64_t utc) {
    std::optional<std::string> text = FormatMoment(Nanos{local} * tick);
    if (text && zoned) *text += FormatOffset((Nanos{local} - utc) * tick / kNanosPerSecond);
    return text;
  });
}

Result<Datum> TemporalToNumber(const Datum& values, const TypePtr& to, const Rows& rows) {
  const Datum stored = Retyped(values, StorageOf(*values.type()));
  return Is(*to, kInteger) ? IntegerToWhole(stored, to, rows) : ThroughFloat(stored, to, rows);
}

/// Changes the unit. A coarser one rounds toward 1970, as in Lance, except for a day.
Result<Datum> Rescale(const Datum& values, const TypePtr& to, const Rows& rows) {
  const int64_t from_tick = NanosPerTick(*values.type());
  const int64_t to_tick = NanosPerTick(*to);
  if (from_tick == to_tick) return Retyped(values, to);
  ARROW_ASSIGN_OR_RAISE(const Datum ticks, Ticks(values, rows));
  if (from_tick > to_tick) {
    return ToWhole<int64_t>(
        ticks, to, rows, [factor = from_tick / to_tick](int64_t x) { return Nanos{x} * factor; });
  }
  return ToWhole<int64_t>(ticks, to, rows, [&, divisor = to_tick / from_tick](int64_t x) {
    return to_tick == kNanosPerDay ? FloorDivide(x, divisor) : x / divisor;
  });
}

Result<Datum> TimestampToDate(const Datum& values, const TypePtr& to, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum clock, ToWallClock(values, rows));
  return Rescale(clock, to, rows);
}

/// A timestamp that gains a zone keeps its wall-clock time. One that loses it shows UTC.
Result<Datum> TimestampToTimestamp(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (!ZoneOf(*values.type()).empty()) return Rescale(values, to, rows);
  ARROW_ASSIGN_OR_RAISE(const Datum clock, Rescale(values, arrow::timestamp(UnitOf(*to)), rows));
  return FromWallClock(clock, ZoneOf(*to), Unclear::kNull, rows);
}

Result<Datum> TimestampToTime(const Datum& values, const TypePtr& to, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum clock, ToWallClock(values, rows));
  // Arrow counts the days in 32 bits, which wraps for a distant time.
  const int64_t tick = NanosPerTick(*values.type());
  return ToWhole<int64_t>(clock, to, rows, [tick, to_tick = NanosPerTick(*to)](int64_t x) {
    return FloorRemainder(x, kNanosPerDay / tick) * tick / to_tick;
  });
}

struct ConversionRule {
  int from;
  int to;
  Conversion convert;
};

constexpr auto kConversionRules = std::to_array<ConversionRule>({
    {kBoolean, kInteger | kString, Unchecked},
    {kBoolean | kInteger | kFloat, kBoolean | kFloat, ThroughFloat},
    {kInteger, kInteger | kMoment | kDuration, IntegerToWhole},
    {kInteger, kDecimal, IntegerToDecimal},
    {kInteger, kString, Unchecked},
    {kFloat, kInteger | kTimestamp, FloatToWhole},
    {kFloat, kDecimal, FloatToDecimal},
    {kFloat, kString, FloatToString},
    {kDecimal, kInteger, DecimalToWhole},
    {kDecimal, kFloat, DecimalToFloat},
    {kDecimal, kDecimal, DecimalToDecimal},
    {kDecimal, kString, DecimalToString},
    {kString, kBoolean, StringToBoolean},
    {kString, kInteger, StringToInteger},
    {kString, kFloat, StringToFloat},
    {kString, kDecimal, StringToDecimal},
    {kString, kString | kBinary, ToBytes},
    {kString, kMoment, StringToMoment},
    {kString, kTime, StringToTime},
    {kBinary, kBinary, ToBytes},
    {kBinary, kString, BinaryToString},
    {kMoment | kTime | kDuration, kInteger | kFloat, TemporalToNumber},
    {kMoment | kTime, kString, TemporalToString},
    {kDate, kMoment, Rescale},
    {kTimestamp, kDate, TimestampToDate},
    {kTimestamp, kTimestamp, TimestampToTimestamp},
    {kTimestamp, kTime, TimestampToTime},
    {kTime, kTime, Rescale},
    {kDuration, kDuration, Rescale},
});

}  // namespace

Conversion FindConversion(const TypePtr& from, const TypePtr& to) {
  const auto* rule = std::ranges::find_if(kConversionRules, [&](const ConversionRule& rule) {
    return Is(*from, rule.from) && Is(*to, rule.to);
  });
  return rule == kConversionRules.end() ? nullptr : rule->convert;
}

Result<Datum> Unchecked(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (values.type()->Equals(*to)) return values;
  return arrow::compute::Cast(values, arrow::compute::CastOptions::Unsafe(to), rows.context());
}

Result<Datum> Ticks(const Datum& values, const Rows& rows) {
  return Unchecked(Retyped(values, StorageOf(*values.type())), arrow::int64(), rows);
}

}  // namespace pennon::sql
