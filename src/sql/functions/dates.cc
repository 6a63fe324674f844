// Functions of dates and times. A zoned timestamp shows the wall clock of its zone.
#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/calendar.h"
#include "sql/eval/cast.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/date_format.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

using arrow::TimeUnit;
using Text = std::string_view;
using Maybe = std::optional<int64_t>;

constexpr int64_t kNanosPerMinute = 60 * kNanosPerSecond;
constexpr int64_t kNanosPerHour = 60 * kNanosPerMinute;

/// A part of a date, which `date_part` gives and `date_trunc` may cut to.
struct CalendarPart {
  Text name;
  Maybe (*of)(int64_t days, const CivilDate& date);
  /// The first day of the period.
  Maybe (*start)(int64_t days, const CivilDate& date);
};

constexpr auto kCalendarParts = std::to_array<CalendarPart>({
    {"year", [](int64_t, const CivilDate& date) { return Maybe(date.year); },
     [](int64_t, const CivilDate& date) { return Maybe(DaysOf({date.year, 1, 1})); }},
    {"quarter", [](int64_t, const CivilDate& date) { return Maybe((date.month + 2) / 3); },
     [](int64_t, const CivilDate& date) {
       return Maybe(DaysOf({date.year, date.month - (date.month - 1) % 3, 1}));
     }},
    {"month", [](int64_t, const CivilDate& date) { return Maybe(date.month); },
     [](int64_t days, const CivilDate& date) { return Maybe(days - date.day + 1); }},
    {"week",
     [](int64_t days, const CivilDate&) {
       const std::optional<CivilDate> thursday = IsoThursday(days);
       return thursday ? Maybe((DayOfYear(*thursday) + 6) / 7) : Maybe();
     },
     [](int64_t days, const CivilDate&) { return Maybe(days - (WeekdayOf(days) + 6) % 7); }},
    {"day", [](int64_t, const CivilDate& date) { return Maybe(date.day); },
     [](int64_t days, const CivilDate&) { return Maybe(days); }},
    {"isoyear",
     [](int64_t days, const CivilDate&) {
       const std::optional<CivilDate> thursday = IsoThursday(days);
       return thursday ? Maybe(thursday->year) : Maybe();
     }},
    {"doy", [](int64_t, const CivilDate& date) { return Maybe(DayOfYear(date)); }},
    {"dow", [](int64_t days, const CivilDate&) { return Maybe(WeekdayOf(days)); }},
    {"isodow", [](int64_t days, const CivilDate&) { return Maybe((WeekdayOf(days) + 6) % 7 + 1); }},
});

/// A part of a time of day: the number of `nanos` since the last multiple of `period`.
struct ClockPart {
  Text name;
  int64_t nanos;
  int64_t period;
};

constexpr auto kClockParts = std::to_array<ClockPart>({
    {"hour", kNanosPerHour, kNanosPerDay},
    {"minute", kNanosPerMinute, kNanosPerHour},
    {"second", kNanosPerSecond, kNanosPerMinute},
    {"millisecond", 1'000'000, kNanosPerMinute},
    {"microsecond", 1'000, kNanosPerMinute},
    {"nanosecond", 1, kNanosPerMinute},
});

/// The name of a part, in lower case and in the singular.
Result<std::string> PartName(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const auto text, ConstantText(arg, "the name of the part"));
  std::string name = LowerAscii(text.value_or("null"));
  if (name.ends_with('s')) name.pop_back();
  return name;
}

Status UnknownPart(Text name) {
  return Status::Invalid("expected a part such as year, month, week, day or hour, found ",
                         Quoted(name));
}

Result<NodePtr> Epoch(const NodePtr& moment) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr ticks, Cast(moment, arrow::float64()));
  const double tick = static_cast<double>(NanosPerTick(*moment->type));
  return RowWise<double, double>(ticks->type, {ticks}, [tick](double x) {
    return tick > 1e9 ? x * (tick / 1e9) : x / (1e9 / tick);
  });
}

Result<NodePtr> Extract(Text name, const NodePtr& arg) {
  if (name == "epoch") {
    ARROW_ASSIGN_OR_RAISE(const NodePtr moment, MomentArg(arg, kMoment | kTime | kDuration));
    return Epoch(moment);
  }
  if (const auto* part = std::ranges::find(kClockParts, name, &ClockPart::name);
      part != kClockParts.end()) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr moment, MomentArg(arg, kMoment | kTime));
    const int64_t tick = NanosPerTick(*moment->type);
    const auto extract = [part, tick, period = std::max<int64_t>(part->period / tick, 1)](
                             int64_t x) { return FloorRemainder(x, period) * tick / part->nanos; };
    const NodePtr wide = RowWise<int64_t, int64_t>(arrow::int64(), {ClockTicks(moment)}, extract);
    return part->nanos == 1 ? wide : Cast(wide, arrow::int32(), OnBadValue::kNull);
  }
  const auto* part = std::ranges::find(kCalendarParts, name, &CalendarPart::name);
  if (part == kCalendarParts.end()) return UnknownPart(name);
  ARROW_ASSIGN_OR_RAISE(const NodePtr moment, MomentArg(arg));
  const auto extract = [part, per_day = kNanosPerDay / NanosPerTick(*moment->type)](
                           int64_t ticks) -> Result<int32_t> {
    const int64_t days = FloorDivide(ticks, per_day);
    const std::optional<CivilDate> date = DateOf(days);
    const Maybe value = date ? part->of(days, *date) : Maybe();
    if (!value) return TimeOutOfRange();
    return static_cast<int32_t>(*value);
  };
  return RowWise<int32_t, int64_t>(arrow::int32(), {ClockTicks(moment)}, extract);
}

Result<NodePtr> DatePart(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const std::string name, PartName(args[0]));
  return Extract(name, args[1]);
}

Result<int64_t> CheckedTicks(__int128_t ticks) {
  const Maybe narrow = Narrow<int64_t>(ticks);
  if (!narrow) return TimeOutOfRange();
  return *narrow;
}

/// Goes back by what the wall clock shows, so that an hour that a zone repeats stays apart.
NodePtr TruncateClock(const NodePtr& timestamp, const ClockPart& part) {
  const int64_t step = std::max<int64_t>(part.nanos / NanosPerTick(*timestamp->type), 1);
  const NodePtr shared = Shared(timestamp);
  return RowWise<int64_t, int64_t, int64_t>(
      timestamp->type, {shared, ClockTicks(shared)}, [step](int64_t instant, int64_t clock) {
        return CheckedTicks(__int128_t{instant} - FloorRemainder(clock, step));
      });
}

NodePtr TruncateCalendar(const NodePtr& timestamp, const CalendarPart& part) {
  const TypePtr& type = timestamp->type;
  const auto truncate = [start = part.start, per_day = kNanosPerDay / NanosPerTick(*type)](
                            int64_t ticks) -> Result<int64_t> {
    const int64_t days = FloorDivide(ticks, per_day);
    const std::optional<CivilDate> date = DateOf(days);
    const Maybe first = date ? start(days, *date) : Maybe();
    return first ? CheckedTicks(__int128_t{*first} * per_day) : TimeOutOfRange();
  };
  const NodePtr clock =
      RowWise<int64_t, int64_t>(arrow::timestamp(UnitOf(*type)), {ClockTicks(timestamp)}, truncate);
  const auto kernel = [type](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(Datum instants,
                          FromWallClock(args[0], ZoneOf(*type), Unclear::kFirstInstant, rows));
    if (instants.null_count() > args[0].null_count()) return TimeOutOfRange();
    return instants;
  };
  return Apply(type, {clock}, kernel, Fails::kOnOverflow);
}

Result<NodePtr> DateTrunc(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const std::string name, PartName(args[0]));
  ARROW_ASSIGN_OR_RAISE(NodePtr moment, MomentArg(args[1]));
  if (Is(moment, kDate)) {
    ARROW_ASSIGN_OR_RAISE(moment, Cast(moment, arrow::timestamp(TimeUnit::NANO)));
  }
  const auto* clock = std::ranges::find(kClockParts, name, &ClockPart::name);
  if (clock != kClockParts.end()) return TruncateClock(moment, *clock);
  const auto* part = std::ranges::find(kCalendarParts, name, &CalendarPart::name);
  if (part == kCalendarParts.end() || part->start == nullptr) return UnknownPart(name);
  return TruncateCalendar(moment, *part);
}

/// Reads the string `args[0]` in the first of the other arguments' formats that fits it.
Result<NodePtr> ParseAs(const Nodes& args, TimeUnit::type unit) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(args[0]));
  std::vector<DateFormat> formats;
  for (const NodePtr& arg : std::span(args).subspan(1)) {
    ARROW_ASSIGN_OR_RAISE(const auto layout, ConstantText(arg, "the format"));
    if (!layout) return Status::Invalid("the format is NULL");
    ARROW_RETURN_NOT_OK(
        DateFormat::Make(*layout, DateFormat::Use::kRead).Value(&formats.emplace_back()));
  }
  const TypePtr type = arrow::timestamp(unit);
  return RowWise<int64_t, Text>(
      type, {text}, [formats, tick = NanosPerTick(*type)](Text value) -> Result<int64_t> {
        for (const DateFormat& format : formats) {
          if (const auto time = format.Parse(value)) return CheckedTicks(FloorDivide(*time, tick));
        }
        return Status::Invalid(Quoted(value), " is not a date in this format");
      });
}

Result<NodePtr> ToChar(const Nodes& args) {
  using enum DateFormat::Use;
  ARROW_ASSIGN_OR_RAISE(const NodePtr moment, MomentArg(args[0], kMoment | kTime).Map(Shared));
  ARROW_ASSIGN_OR_RAISE(const auto layout, ConstantText(args[1], "the format"));
  if (!layout) return NullOf(arrow::utf8());
  const bool zoned = !ZoneOf(*moment->type).empty();
  const DateFormat::Use use = zoned ? kWriteZoned : Is(moment, kTime) ? kWriteTime : kWrite;
  ARROW_ASSIGN_OR_RAISE(const DateFormat format, DateFormat::Make(*layout, use));
  const auto write = [format, tick = NanosPerTick(*moment->type)](
                         int64_t clock, int64_t instant) -> Result<std::string> {
    const auto offset = static_cast<int64_t>((Nanos{clock} - instant) * tick / kNanosPerSecond);
    std::optional<std::string> text = format.Format(Nanos{clock} * tick, offset);
    if (!text) return TimeOutOfRange();
    return *std::move(text);
  };
  const NodePtr clock = ClockTicks(moment);
  return RowWise<Text, int64_t, int64_t>(arrow::utf8(), {clock, zoned ? moment : clock}, write);
}

Result<NodePtr> ToDate(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr value,
                        args.size() > 1 ? ParseAs(args, TimeUnit::SECOND) : args[0]);
  return Cast(value, arrow::date32());
}

/// A number counts ticks of `kUnit`.
template <TimeUnit::type kUnit>
Result<NodePtr> ToTimestampIn(const Nodes& args) {
  return args.size() > 1 ? ParseAs(args, kUnit) : Cast(args[0], arrow::timestamp(kUnit));
}

/// A number counts seconds, though the result is in nanoseconds.
Result<NodePtr> ToTimestamp(const Nodes& args) {
  const NodePtr value = Plain(args[0]);
  if (args.size() > 1 || !Is(value, kNumber)) return ToTimestampIn<TimeUnit::NANO>(args);
  const bool whole = Is(value, kInteger);
  ARROW_ASSIGN_OR_RAISE(NodePtr time,
                        Cast(value, whole ? arrow::timestamp(TimeUnit::SECOND) : arrow::float64()));
  if (!whole) time = RowWise<double, double>(time->type, {time}, [](double x) { return x * 1e9; });
  return Cast(time, arrow::timestamp(TimeUnit::NANO));
}

Result<NodePtr> FromUnixTime(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr seconds, WholeArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const std::string zone,
                        args.size() == 2 ? ZoneArg(args[1]) : std::string());
  return Cast(seconds, arrow::timestamp(TimeUnit::SECOND, zone));
}

Result<NodePtr> ToUnixTime(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr time, ToTimestampIn<TimeUnit::SECOND>(args));
  return Cast(time, arrow::int64());
}

Result<NodePtr> MakeDate(const Nodes& args) {
  Nodes parts;
  for (const NodePtr& arg : args) ARROW_RETURN_NOT_OK(WholeArg(arg).Value(&parts.emplace_back()));
  return RowWise<int32_t, int64_t, int64_t, int64_t>(
      arrow::date32(), parts, [](int64_t year, int64_t month, int64_t day) -> Result<int32_t> {
        const std::optional<int32_t> days = DaysOf({year, month, day});
        if (!days) return Status::Invalid("there is no date ", year, "-", month, "-", day);
        return *days;
      });
}

Result<NodePtr> Now(const Nodes& /*args*/) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return Constant(std::make_shared<arrow::TimestampScalar>(now.count(), TimeUnit::NANO));
}

Result<NodePtr> Today(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr now, Now(args));
  return Cast(now, arrow::date32());
}

constexpr auto kDateFunctions = std::to_array<Function>({
    {"date_part datepart", 2, 2, DatePart},
    {"year", 1, 1, [](const Nodes& args) { return Extract("year", args[0]); }},
    {"month", 1, 1, [](const Nodes& args) { return Extract("month", args[0]); }},
    {"day", 1, 1, [](const Nodes& args) { return Extract("day", args[0]); }},
    {"hour", 1, 1, [](const Nodes& args) { return Extract("hour", args[0]); }},
    {"minute", 1, 1, [](const Nodes& args) { return Extract("minute", args[0]); }},
    {"second", 1, 1, [](const Nodes& args) { return Extract("second", args[0]); }},
    {"date_trunc datetrunc", 2, 2, DateTrunc},
    {"to_char date_format", 2, 2, ToChar},
    {"to_date", 1, kAnyNumber, ToDate},
    {"to_timestamp", 1, kAnyNumber, ToTimestamp},
    {"to_timestamp_seconds", 1, kAnyNumber, ToTimestampIn<TimeUnit::SECOND>},
    {"to_timestamp_millis", 1, kAnyNumber, ToTimestampIn<TimeUnit::MILLI>},
    {"to_timestamp_micros", 1, kAnyNumber, ToTimestampIn<TimeUnit::MICRO>},
    {"to_timestamp_nanos", 1, kAnyNumber, ToTimestampIn<TimeUnit::NANO>},
    {"from_unixtime", 1, 2, FromUnixTime},
    {"to_unixtime", 1, kAnyNumber, ToUnixTime},
    {"make_date", 3, 3, MakeDate},
    {"now current_timestamp", 0, 0, Now},
    {"current_date today", 0, 0, Today},
});

}  // namespace

std::span<const Function> DateFunctions() { return kDateFunctions; }

}  // namespace pennon::sql
