// Sums and differences of dates, timestamps, durations and intervals.
#include <algorithm>

#include "sql/eval/arithmetic.h"
#include "sql/eval/calendar.h"
#include "sql/eval/cast.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;

[[gnu::cold]] Status OutOfRange() { return Status::Invalid("the date or time is out of range"); }

template <typename T>
Result<T> InRange(std::optional<__int128_t> value) {
  const std::optional<T> narrow = value ? Narrow<T>(*value) : std::nullopt;
  if (!narrow) return OutOfRange();
  return *narrow;
}

/// Adds the months, then the days. `sign` is 1 or -1.
std::optional<Nanos> AddCalendarDays(int64_t days, const Interval& interval, int64_t sign) {
  const std::optional<int64_t> moved =
      interval.months == 0 ? days : std::optional<int64_t>(AddMonths(days, sign * interval.months));
  if (!moved) return std::nullopt;
  return *moved + sign * interval.days;
}

/// Moves a date by whole days or by an interval, whose part of a day is dropped.
Result<NodePtr> MoveDate(const NodePtr& date, const NodePtr& amount, int64_t sign) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr days, Cast(date, arrow::date32()));
  if (Is(amount, kInterval)) {
    const auto move = [sign](int32_t day, const Interval& interval) {
      std::optional<Nanos> moved = AddCalendarDays(day, interval, sign);
      if (moved) *moved += sign * (interval.nanoseconds / kNanosPerDay);
      return InRange<int32_t>(moved);
    };
    return Cast(RowWise<int32_t, int32_t, Interval>(days->type, {days, amount}, move), date->type);
  }
  ARROW_ASSIGN_OR_RAISE(const NodePtr count, Cast(amount, arrow::int64()));
  const auto move = [sign](int32_t day, int64_t n) {
    return InRange<int32_t>(day + Nanos{n} * sign);
  };
  return Cast(RowWise<int32_t, int32_t, int64_t>(days->type, {days, count}, move), date->type);
}

/// Months and days move the wall clock, and the rest of an interval moves the instant.
NodePtr AddInterval(const NodePtr& timestamp, const NodePtr& interval, int64_t sign) {
  const TypePtr type = timestamp->type;
  const int64_t tick = NanosPerTick(*type);
  const auto move_clock = [sign, per_day = kNanosPerDay / tick](int64_t time, const Interval& by) {
    const int64_t day = FloorDivide(time, per_day);
    std::optional<Nanos> moved = AddCalendarDays(day, by, sign);
    if (moved) moved = time + (*moved - day) * per_day;
    return InRange<int64_t>(moved);
  };
  const auto move_instant = [sign, tick](int64_t before, int64_t after, const Interval& by) {
    // A wall-clock time that occurs twice must not jump to the other one without a reason.
    const int64_t time = by.months == 0 && by.days == 0 ? before : after;
    return InRange<int64_t>(time + FloorDivide(Nanos{by.nanoseconds} * sign, tick));
  };
  const auto kernel = [=](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Datum start, rows.ToArray(args[0]));
    ARROW_ASSIGN_OR_RAISE(Datum clock, ToWallClock(start, rows));
    // A change between the clock and the instant gives null where it overflows.
    if (clock.null_count() > start.null_count()) return OutOfRange();
    ARROW_ASSIGN_OR_RAISE(clock, (MapRows<int64_t, int64_t, Interval>(
                                     clock.type(), {clock, args[1]}, rows, move_clock)));
    ARROW_ASSIGN_OR_RAISE(const Datum moved,
                          FromWallClock(clock, ZoneOf(*type), Unclear::kFirstInstant, rows));
    if (moved.null_count() > clock.null_count()) return OutOfRange();
    return MapRows<int64_t, int64_t, int64_t, Interval>(type, {start, moved, args[1]}, rows,
                                                        move_instant);
  };
  return Apply(type, {timestamp, interval}, kernel, Fails::kSometimes);
}

/// Adds two 64-bit temporal values, each in its own unit, and rounds down to that of `type`.
NodePtr AddTicks(const TypePtr& type, const NodePtr& left, const NodePtr& right, int64_t sign) {
  const int64_t a_tick = NanosPerTick(*left->type);
  const int64_t b_tick = sign * NanosPerTick(*right->type);
  return RowWise<int64_t, int64_t, int64_t>(
      type, {left, right}, [=, tick = NanosPerTick(*type)](int64_t a, int64_t b) {
        return InRange<int64_t>(FloorDivide(Nanos{a} * a_tick + Nanos{b} * b_tick, tick));
      });
}

/// For two dates of one type. Arrow's kernel counts days in 32 bits, which can wrap.
NodePtr DaysBetween(const NodePtr& later, const NodePtr& earlier) {
  if (later->type->id() == arrow::Type::DATE32) {
    return RowWise<int64_t, int32_t, int32_t>(arrow::int64(), {later, earlier},
                                              [](int64_t a, int64_t b) { return a - b; });
  }
  return RowWise<int64_t, int64_t, int64_t>(
      arrow::int64(), {later, earlier}, [](int64_t a, int64_t b) {
        constexpr int64_t kMillisPerDay = 1000 * kSecondsPerDay;
        return FloorDivide(a, kMillisPerDay) - FloorDivide(b, kMillisPerDay);
      });
}

/// Days between dates, and otherwise a duration.
Result<NodePtr> Difference(const NodePtr& left, const NodePtr& right) {
  if (Is(left, kTimestamp) && Is(right, kTimestamp) &&
      ZoneOf(*left->type).empty() != ZoneOf(*right->type).empty()) {
    return Status::NotImplemented("subtracting ", *right->type, " from ", *left->type,
                                  " is not supported, since only one has a time zone");
  }
  ARROW_ASSIGN_OR_RAISE(const Nodes both, Unify({left, right}));
  if (Is(both[0], kDate)) return DaysBetween(both[0], both[1]);
  return AddTicks(arrow::duration(UnitOf(*both[0]->type)), both[0], both[1], -1);
}

}  // namespace

Result<NodePtr> TemporalArithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  if (operation == '+' && !Is(left, kMoment) && Is(right, kMoment)) {
    return TemporalArithmetic(operation, right, left);
  }
  if (operation == '+' || operation == '-') {
    const int64_t sign = operation == '+' ? 1 : -1;
    if (sign < 0 && Is(left, kMoment | kNull) && Is(right, kMoment | kNull)) {
      return Difference(left, right);
    }
    if (Is(left, kDate) && Is(right, kInteger | kInterval)) return MoveDate(left, right, sign);
    if (Is(left, kTimestamp) && Is(right, kInterval)) return AddInterval(left, right, sign);
    if (Is(left, kTimestamp) && Is(right, kDuration))
      return AddTicks(left->type, left, right, sign);
    if (Is(left, kDuration) && Is(right, kDuration)) {
      return AddTicks(CommonType(left->type, right->type), left, right, sign);
    }
  }
  const std::string what = left->type->ToString() + " " + operation + " " + right->type->ToString();
  if (Is(left, kTime | kDuration | kInterval) || Is(right, kTime | kDuration | kInterval)) {
    return Status::NotImplemented(what, " is not supported");
  }
  return Status::Invalid("cannot compute ", what);
}

}  // namespace pennon::sql
