#include "sql/eval/calendar.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <span>

#include <arrow/compute/api.h>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

namespace chrono = std::chrono;
using arrow::compute::AssumeTimezoneOptions;

constexpr int kMaxYear = static_cast<int>(chrono::year::max());

/// Fixed offsets need no time zone database.
Result<Datum> AddSeconds(const Datum& timestamps, int seconds, const TypePtr& type,
                         const Rows& rows) {
  if (seconds == 0) return Retyped(timestamps, type);
  const Nanos ticks = seconds * kNanosPerSecond / NanosPerTick(*type);
  return MapRows<int64_t, int64_t>(
      type, {timestamps}, rows, [ticks](int64_t value) { return Narrow<int64_t>(value + ticks); });
}

// Arrow reads the list of clock changes in a zone's file, which for most zones ends with 2037, and
// ignores the rule that the file gives for later years.
constexpr int64_t kLastListedYear = 2037;

/// Whether the zone is one of the few whose changes follow no rule, and are listed for longer.
Result<bool> HasLongerList(const std::string& zone, const Rows& outer) {
  constexpr int kWeeks = 52;
  const Rows rows(kWeeks, outer.context());
  ValueWriter<int64_t> weeks(arrow::timestamp(arrow::TimeUnit::SECOND, zone), rows);
  ARROW_RETURN_NOT_OK(weeks.Start());
  const int64_t first = DaysOf({kLastListedYear + 3, 1, 1}).value_or(0);
  for (int week = 0; week < kWeeks; ++week) {
    ARROW_RETURN_NOT_OK(weeks.Append((first + 7 * week) * kSecondsPerDay));
  }
  ARROW_ASSIGN_OR_RAISE(const Datum instants, weeks.Finish());
  ARROW_ASSIGN_OR_RAISE(const Datum clocks, Call("local_timestamp", {instants}, rows));
  const std::span seconds(clocks.array()->GetValues<int64_t>(1), kWeeks);
  return std::ranges::any_of(
      seconds, [&](int64_t each) { return (each - seconds[0]) % kSecondsPerDay != 0; });
}

/// For a time after the last listed year, the same time in the latest listed year that has the
/// same weekdays, and so the same clock changes. Years count from March, which no leap day follows.
int64_t InListedYear(int64_t seconds) {
  const std::optional<CivilDate> date = DateOf(FloorDivide(seconds, kSecondsPerDay));
  const auto march = [](int64_t year) -> int64_t { return DaysOf({year, 3, 1}).value_or(0); };
  if (!date || date->year <= kLastListedYear) return seconds;
  const int64_t own = march(date->month < 3 ? date->year - 1 : date->year);
  int64_t twin = kLastListedYear;
  while (WeekdayOf(march(twin)) != WeekdayOf(own)) --twin;
  return seconds - (own - march(twin)) * kSecondsPerDay;
}

/// Calls one of Arrow's functions that move timestamps by the offset of `zone`. Unlike the bare
/// call, it is right after the last listed year, and gives null for an overflow.
Result<Datum> MoveByZone(const std::string& function, const Datum& times, const std::string& zone,
                         const Rows& rows, const AssumeTimezoneOptions* options = nullptr) {
  const arrow::DataType& type = *times.type();
  const int64_t per_second = kNanosPerSecond / NanosPerTick(type);
  const int64_t least = INT64_MIN + kSecondsPerDay * per_second;
  const int64_t most = DaysOf({kLastListedYear, 12, 31}).value_or(0) * kSecondsPerDay * per_second;
  ARROW_ASSIGN_OR_RAISE(const auto reader, ValueReader<int64_t>::Of(times, rows));
  bool ordinary = true;
  for (int64_t row = 0; row < times.length(); ++row) {
    ordinary &= !reader.IsValid(row) || (reader[row] > least && reader[row] < most);
  }
  if (ordinary) return Call(function, {times}, rows, options);

  ARROW_ASSIGN_OR_RAISE(const bool listed, HasLongerList(zone, rows));
  const auto stand_in = [=](int64_t ticks) {
    const int64_t seconds = FloorDivide(ticks, per_second);
    return listed ? seconds : InListedYear(seconds);
  };
  ARROW_ASSIGN_OR_RAISE(
      const Datum before,
      (MapRows<int64_t, int64_t>(arrow::timestamp(arrow::TimeUnit::SECOND, ZoneOf(type)), {times},
                                 rows, stand_in)));
  ARROW_ASSIGN_OR_RAISE(const Datum after, Call(function, {before}, rows, options));
  return MapRows<int64_t, int64_t, int64_t, int64_t>(
      arrow::timestamp(UnitOf(type), ZoneOf(*after.type())), {times, before, after}, rows,
      [per_second](int64_t ticks, int64_t from, int64_t to) {
        return Narrow<int64_t>(ticks + (Nanos{to} - from) * per_second);
      });
}

}  // namespace

int64_t NanosPerTick(const arrow::DataType& type) {
  static constexpr std::array<int64_t, 4> kByUnit = {kNanosPerSecond, 1'000'000, 1'000, 1};
  if (type.id() == arrow::Type::DATE32) return kNanosPerDay;
  return kByUnit[type.id() == arrow::Type::DATE64 ? arrow::TimeUnit::MILLI : UnitOf(type)];
}

std::optional<int32_t> DaysOf(const CivilDate& date) {
  if (date.year < -kMaxYear || date.year > kMaxYear || date.month < 1 || date.month > 12 ||
      date.day < 1 || date.day > 31) {
    return std::nullopt;
  }
  const chrono::year_month_day civil = chrono::year(static_cast<int>(date.year)) /
                                       static_cast<int>(date.month) / static_cast<int>(date.day);
  if (!civil.ok()) return std::nullopt;
  return static_cast<int32_t>(chrono::sys_days(civil).time_since_epoch().count());
}

std::optional<CivilDate> DateOf(int64_t days) {
  constexpr chrono::sys_days kFirst = chrono::year::min() / 1 / 1;
  constexpr chrono::sys_days kLast = chrono::year::max() / 12 / 31;
  if (days < kFirst.time_since_epoch().count() || days > kLast.time_since_epoch().count()) {
    return std::nullopt;
  }
  const chrono::year_month_day civil{chrono::sys_days(chrono::days(days))};
  return CivilDate{static_cast<int>(civil.year()), static_cast<unsigned>(civil.month()),
                   static_cast<unsigned>(civil.day())};
}

std::optional<int32_t> AddMonths(int64_t days, int64_t months) {
  std::optional<CivilDate> date = DateOf(days);
  if (!date) return std::nullopt;
  const int64_t total = date->year * 12 + date->month - 1 + months;
  date->year = FloorDivide(total, 12);
  date->month = total - date->year * 12 + 1;
  while (date->day > 28 && !DaysOf(*date)) --date->day;
  return DaysOf(*date);
}

std::optional<int> ParseOffset(std::string_view zone) {
  if (IsOneOf(zone, "Z z UTC")) return 0;
  if (!zone.starts_with('+') && !zone.starts_with('-')) return std::nullopt;
  std::string digits(zone.substr(1));
  if (digits.size() == 5 && digits[2] == ':') digits.erase(2, 1);
  if (digits.size() == 2) digits += "00";
  if (digits.size() != 4 || !std::ranges::all_of(digits, IsDigit)) return std::nullopt;
  const int hours = std::stoi(digits) / 100;
  const int minutes = std::stoi(digits) % 100;
  if (hours > 23 || minutes > 59) return std::nullopt;
  return (zone.front() == '-' ? -60 : 60) * (hours * 60 + minutes);
}

bool IsUtc(std::string_view zone) {
  return ParseOffset(zone) == 0 || IsOneOf(zone, "Etc/UTC GMT Etc/GMT");
}

Status CheckZone(const std::string& zone) {
  const Datum instant(std::make_shared<arrow::TimestampScalar>(0, arrow::TimeUnit::SECOND, zone));
  const bool known =
      ParseOffset(zone) ||
      (!zone.empty() && arrow::compute::CallFunction("local_timestamp", {instant}).ok());
  return known ? Status::OK() : Status::Invalid("unknown time zone ", Quoted(zone));
}

Result<Datum> ToWallClock(const Datum& timestamps, const Rows& rows) {
  const std::string& zone = ZoneOf(*timestamps.type());
  if (zone.empty()) return timestamps;
  if (const std::optional<int> offset = ParseOffset(zone)) {
    return AddSeconds(timestamps, *offset, arrow::timestamp(UnitOf(*timestamps.type())), rows);
  }
  return MoveByZone("local_timestamp", timestamps, zone, rows);
}

Result<Datum> FromWallClock(const Datum& times, const std::string& zone, Unclear unclear,
                            const Rows& rows) {
  if (zone.empty()) return times;
  const TypePtr type = arrow::timestamp(UnitOf(*times.type()), zone);
  if (const std::optional<int> offset = ParseOffset(zone)) {
    return AddSeconds(times, -*offset, type, rows);
  }
  const AssumeTimezoneOptions first(zone, AssumeTimezoneOptions::AMBIGUOUS_EARLIEST,
                                    AssumeTimezoneOptions::NONEXISTENT_LATEST);
  ARROW_ASSIGN_OR_RAISE(Datum instants, MoveByZone("assume_timezone", times, zone, rows, &first));
  if (unclear == Unclear::kFirstInstant) return instants;
  const AssumeTimezoneOptions other(zone, AssumeTimezoneOptions::AMBIGUOUS_LATEST,
                                    AssumeTimezoneOptions::NONEXISTENT_EARLIEST);
  ARROW_ASSIGN_OR_RAISE(const Datum rivals,
                        MoveByZone("assume_timezone", times, zone, rows, &other));
  return MapRows<int64_t, int64_t, int64_t>(
      type, {instants, rivals}, rows,
      [](int64_t a, int64_t b) { return a == b ? std::optional(a) : std::nullopt; });
}

}  // namespace pennon::sql
