// Bins of time, time zones, and times of day.
#include <array>

#include "sql/eval/calendar.h"
#include "sql/eval/cast.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

using arrow::TimeUnit;
using Stride = arrow::MonthDayNanoIntervalType::MonthDayNanos;

Result<Stride> StrideArg(const NodePtr& arg) {
  if (!Is(arg, kInterval | kString)) return WrongArgument("an interval", arg);
  if (!arg->constant || !arg->constant->is_valid) {
    return Status::NotImplemented("the stride must be a constant");
  }
  ARROW_ASSIGN_OR_RAISE(
      const Stride stride,
      Is(arg, kString)
          ? ParseInterval(TextOf(*arg->constant))
          : static_cast<const arrow::MonthDayNanoIntervalScalar&>(*arg->constant).value);
  const Nanos length = Nanos{stride.days} * kNanosPerDay + stride.nanoseconds;
  if ((stride.months > 0 && length == 0) || (stride.months == 0 && length > 0)) return stride;
  return Status::Invalid("the stride must be positive, and be either months or days and less");
}

/// The start of the bin that holds `time`. Nothing if that is out of range.
std::optional<Nanos> StartOfBin(Nanos time, Nanos origin, const Stride& stride) {
  if (stride.months == 0) {
    const Nanos length = Nanos{stride.days} * kNanosPerDay + stride.nanoseconds;
    return time - ((time - origin) % length + length) % length;
  }
  const auto origin_day = static_cast<int64_t>(FloorDivide(origin, kNanosPerDay));
  const auto from = DateOf(origin_day);
  const auto to = DateOf(static_cast<int64_t>(FloorDivide(time, kNanosPerDay)));
  if (!from || !to) return std::nullopt;
  const int64_t apart = (to->year - from->year) * 12 + to->month - from->month;
  // Within the month of a bin's start, the time may still lie before that start.
  for (int64_t months = apart - FloorRemainder(apart, stride.months);; months -= stride.months) {
    const std::optional<int32_t> day = AddMonths(origin_day, months);
    if (!day) return std::nullopt;
    const Nanos start = origin + Nanos{*day - origin_day} * kNanosPerDay;
    if (start <= time) return start;
  }
}

/// As in Lance, bins are laid out in UTC, and only a bare timestamp or a time keeps its unit.
Result<NodePtr> DateBin(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const Stride stride, StrideArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(NodePtr moment, MomentArg(args[1], kMoment | kTime));
  const bool of_day = Is(moment, kTime);
  if (of_day && (stride.months != 0 || args.size() == 3)) {
    return Status::NotImplemented("a time of day takes no months and no origin");
  }
  const std::string zone = ZoneOf(*moment->type);
  if (!of_day && (!zone.empty() || std::ranges::any_of(args, [](const NodePtr& arg) {
        return Is(*PlainType(arg->type), kString | kDate);
      }))) {
    ARROW_ASSIGN_OR_RAISE(moment, Cast(moment, arrow::timestamp(TimeUnit::NANO, zone)));
  }
  NodePtr origin = Constant(std::make_shared<arrow::TimestampScalar>(0, TimeUnit::NANO));
  if (args.size() == 3) {
    ARROW_ASSIGN_OR_RAISE(origin, MomentArg(args[2]));
    ARROW_ASSIGN_OR_RAISE(origin, Cast(origin, arrow::timestamp(TimeUnit::NANO)));
  }
  const auto bin = [stride, tick = NanosPerTick(*moment->type)](int64_t ticks,
                                                                int64_t first) -> Result<int64_t> {
    const std::optional<Nanos> start = StartOfBin(Nanos{ticks} * tick, first, stride);
    const auto result = start ? Narrow<int64_t>(*start / tick) : std::nullopt;
    if (!result) return TimeOutOfRange();
    return *result;
  };
  const TypePtr type = moment->type;
  if (type->bit_width() == 64)
    return RowWise<int64_t, int64_t, int64_t>(type, {moment, origin}, bin);
  ARROW_ASSIGN_OR_RAISE(const NodePtr wide, Cast(moment, arrow::int64()));
  ARROW_ASSIGN_OR_RAISE(
      const NodePtr narrow,
      Cast(RowWise<int64_t, int64_t, int64_t>(wide->type, {wide, origin}, bin), arrow::int32()));
  return Reinterpret(narrow, type);
}

Result<NodePtr> ToLocalTime(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr moment, MomentArg(args[0], kTimestamp));
  return Reinterpret(ClockTicks(moment), arrow::timestamp(UnitOf(*moment->type)));
}

/// A timestamp without a zone keeps its wall-clock time, and one with a zone its instant.
Result<NodePtr> AtTimeZone(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const std::string zone, ZoneArg(args[1]));
  if (!Is(*PlainType(args[0]->type), kTimestamp | kString | kNull)) {
    return WrongArgument("a timestamp", args[0]);
  }
  return Cast(args[0], arrow::timestamp(TimeUnit::NANO, zone));
}

Result<NodePtr> MakeTime(const Nodes& args) {
  const auto make = [](int64_t hour, int64_t minute, int64_t second) -> Result<int32_t> {
    if (std::min({hour, minute, second}) < 0 || hour > 23 || std::max(minute, second) > 59) {
      return Status::Invalid("there is no time ", hour, ":", minute, ":", second);
    }
    return static_cast<int32_t>((hour * 60 + minute) * 60 + second);
  };
  return OfArguments<int32_t, int64_t, int64_t, int64_t>(args, make,
                                                         arrow::time32(TimeUnit::SECOND));
}

Result<NodePtr> ToTime(const Nodes& args) { return Cast(args[0], arrow::time64(TimeUnit::NANO)); }

Result<NodePtr> CurrentTime(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr now, BindCall("now", args));
  return ToTime({now});
}

constexpr auto kTimeFunctions = std::to_array<Function>({
    {"date_bin", 2, 3, DateBin},
    {"to_local_time", 1, 1, ToLocalTime},
    {"at_time_zone", 2, 2, AtTimeZone},
    {"make_time", 3, 3, MakeTime},
    {"to_time", 1, 1, ToTime},
    {"current_time", 0, 0, CurrentTime},
});

}  // namespace

std::span<const Function> TimeFunctions() { return kTimeFunctions; }

}  // namespace pennon::sql
