// Single values to and from text, in Lance's spelling. Parsers give nothing for malformed text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/type.h>

#include "sql/eval/calendar.h"

namespace pennon::sql {

/// Takes from `least` to `most` digits off the start of `text`.
std::optional<int64_t> TakeDigits(std::string_view& text, size_t least, size_t most);

/// A number that is not negative, with zeros before it up to `width`.
std::string Padded(int64_t value, size_t width);

std::optional<bool> ParseBoolean(std::string_view text);

/// Reads whole numbers whose magnitude is below 2^64.
std::optional<__int128_t> ParseInteger(std::string_view text);

/// For `float` and `double`.
template <typename T>
std::optional<T> ParseFloat(std::string_view text);

/// Reads "HH:MM[:SS[.fraction]]" as the time since midnight.
std::optional<int64_t> ParseTime(std::string_view text);

struct WrittenMoment {
  /// Since 1970: in UTC if the text has an offset, and otherwise on the wall clock.
  Nanos nanos = 0;
  bool has_offset = false;
  /// In seconds east of UTC.
  int offset = 0;
};

/// Reads a date, which a time and then an offset may follow.
std::optional<WrittenMoment> ParseMoment(std::string_view text);

/// Reads whole numbers of units, as in "1 day 12 hours", or says what is wrong.
Result<arrow::MonthDayNanoIntervalType::MonthDayNanos> ParseInterval(std::string_view text);

/// Whether a written time has digits below a nanosecond, which the parsers pass over.
bool IsFinerThanNanos(std::string_view text);

/// The number `digits` times ten to the power of `exponent`.
struct FloatDigits {
  int64_t digits = 0;
  int exponent = 0;
};

/// The fewest digits that read back as a `float` or a `double`. Nothing unless it is finite.
template <typename T>
std::optional<FloatDigits> ShortestDigits(T value);

/// The shortest text that reads back as `value`, like "1.0", "1e21" or "NaN".
std::string FormatFloat(double value);
std::string FormatFloat(float value);

/// The same for a half float, which Lance writes without an exponent or a needless ".0".
std::string FormatHalfFloat(float value);

std::optional<std::string> FormatDate(int64_t days);
std::string FormatTime(int64_t nanos);
std::optional<std::string> FormatMoment(Nanos nanos);
std::string FormatOffset(int64_t seconds);

}  // namespace pennon::sql
