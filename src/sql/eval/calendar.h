// Counting in days and ticks since 1970, and moving between instants and wall-clock times.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <arrow/type_fwd.h>

#include "sql/eval/node.h"

namespace pennon::sql {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;

/// Wide enough for any date or timestamp in nanoseconds.
using Nanos = __int128_t;

/// The length of one step of a date, timestamp, time or duration type.
int64_t NanosPerTick(const arrow::DataType& type);

/// Divides by a positive number, and rounds down.
template <typename T>
constexpr T FloorDivide(T value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// What `FloorDivide` leaves over.
constexpr int64_t FloorRemainder(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/// `value`, if it fits.
template <typename T>
constexpr std::optional<T> Narrow(__int128_t value) {
  return static_cast<T>(value) == value ? std::optional(static_cast<T>(value)) : std::nullopt;
}

struct CivilDate {
  int64_t year;
  int64_t month;
  int64_t day;
};

/// Both give nothing for a date that does not exist, or is more than 32,767 years from year 0.
std::optional<int32_t> DaysOf(const CivilDate& date);
std::optional<CivilDate> DateOf(int64_t days);

/// From 0 for a Sunday.
constexpr int64_t WeekdayOf(int64_t days) { return (FloorRemainder(days, 7) + 4) % 7; }

/// From 1, for a date that exists.
inline int64_t DayOfYear(const CivilDate& date) {
  return DaysOf(date).value_or(0) - DaysOf({date.year, 1, 1}).value_or(0) + 1;
}

/// The Thursday of the same week, whose year is that of the whole week in ISO 8601.
inline std::optional<CivilDate> IsoThursday(int64_t days) {
  return DateOf(days - (WeekdayOf(days) + 6) % 7 + 3);
}

/// Moves by whole months, to the month's last day if it is too short.
std::optional<int32_t> AddMonths(int64_t days, int64_t months);

/// The seconds east of UTC that "Z", "UTC", "+02", "+0230" or "+02:30" stands for.
std::optional<int> ParseOffset(std::string_view zone);

/// Whether the clocks of `zone` always show UTC.
bool IsUtc(std::string_view zone);

/// Refuses a name that is neither an offset nor in the time zone database.
Status CheckZone(const std::string& zone);

/// The wall-clock times of an array of timestamps, without a zone.
Result<Datum> ToWallClock(const Datum& timestamps, const Rows& rows);

/// What becomes of a wall-clock time that a zone skips or repeats.
enum class Unclear : bool { kNull, kFirstInstant };

/// The instants at which the clocks of `zone` show the given times.
Result<Datum> FromWallClock(const Datum& times, const std::string& zone, Unclear unclear,
                            const Rows& rows);

}  // namespace pennon::sql
