#include "sql/functions/date_format.h"

#include <algorithm>
#include <array>
#include <span>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/text.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

constexpr auto kMonths =
    std::to_array<Text>({"January", "February", "March", "April", "May", "June", "July", "August",
                         "September", "October", "November", "December"});
constexpr auto kWeekdays = std::to_array<Text>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});
constexpr auto kHalves = std::to_array<Text>({"AM", "PM"});

struct Parts {
  int64_t year = 1970;
  int64_t short_year = -1;
  int64_t month = 1;
  int64_t day = 1;
  int64_t day_of_year = -1;
  int64_t weekday = -1;
  int64_t hour = 0;
  int64_t short_hour = -1;
  int64_t half = 0;
  int64_t minute = 0;
  int64_t second = 0;
  int64_t nanos = 0;
};

struct Directive {
  char letter;
  int64_t Parts::* part;
  /// The digits of a number, or the most letters of a name.
  size_t width;
  int64_t least;
  int64_t most;
  /// The names of the values from `least` on, if it is not written as a number.
  std::span<const Text> names;
};

constexpr auto kDirectives = std::to_array<Directive>({
    {'Y', &Parts::year, 4, 0, 9999},
    {'y', &Parts::short_year, 2, 0, 99},
    {'m', &Parts::month, 2, 1, 12},
    {'b', &Parts::month, 3, 1, 12, kMonths},
    {'B', &Parts::month, 9, 1, 12, kMonths},
    {'d', &Parts::day, 2, 1, 31},
    {'j', &Parts::day_of_year, 3, 1, 366},
    {'a', &Parts::weekday, 3, 0, 6, kWeekdays},
    {'A', &Parts::weekday, 9, 0, 6, kWeekdays},
    {'H', &Parts::hour, 2, 0, 23},
    {'I', &Parts::short_hour, 2, 1, 12},
    {'p', &Parts::half, 2, 0, 1, kHalves},
    {'M', &Parts::minute, 2, 0, 59},
    {'S', &Parts::second, 2, 0, 59},
    {'f', &Parts::nanos, 9, 0, kNanosPerSecond - 1},
});

const Directive* FindDirective(char letter) {
  return std::ranges::find(kDirectives, letter, &Directive::letter);
}

std::optional<int64_t> TakeValue(Text& text, const Directive& directive) {
  if (directive.names.empty()) return TakeDigits(text, 1, directive.width);
  for (size_t i = 0; i < directive.names.size(); ++i) {
    const Text name = directive.names[i].substr(0, directive.width);
    if (LowerAscii(text.substr(0, name.size())) != LowerAscii(name)) continue;
    text.remove_prefix(name.size());
    return directive.least + static_cast<int64_t>(i);
  }
  return std::nullopt;
}

std::optional<Nanos> Assemble(Parts parts) {
  if (parts.short_year >= 0) parts.year = parts.short_year + (parts.short_year < 70 ? 2000 : 1900);
  if (parts.short_hour >= 0) parts.hour = parts.short_hour % 12 + 12 * parts.half;
  std::optional<int64_t> days = DaysOf({parts.year, parts.month, parts.day});
  if (parts.day_of_year >= 0) {
    days = DaysOf({parts.year, 1, 1}).value_or(0) + parts.day_of_year - 1;
    if (days >= DaysOf({parts.year + 1, 1, 1})) return std::nullopt;
  }
  if (!days || (parts.weekday >= 0 && parts.weekday != WeekdayOf(*days))) return std::nullopt;
  const int64_t seconds = (parts.hour * 60 + parts.minute) * 60 + parts.second;
  return Nanos{*days * kSecondsPerDay + seconds} * kNanosPerSecond + parts.nanos;
}

}  // namespace

Result<DateFormat> DateFormat::Make(Text layout) {
  DateFormat format;
  ARROW_RETURN_NOT_OK(format.Append(layout));
  return format;
}

Status DateFormat::Append(Text layout) {
  for (size_t i = 0; i < layout.size(); ++i) {
    const Text directive = layout[i] == '%' ? FirstCharacters(layout.substr(i++), 2) : Text();
    if (directive.empty() || directive == "%%") {
      items_.push_back({layout[i], false});
    } else if (directive == "%F" || directive == "%T") {
      ARROW_RETURN_NOT_OK(Append(directive == "%F" ? "%Y-%m-%d" : "%H:%M:%S"));
    } else if (FindDirective(directive.back()) != kDirectives.end()) {
      items_.push_back({directive.back(), true});
    } else {
      return Status::NotImplemented("the directive ", Quoted(directive), " is not supported");
    }
  }
  return Status::OK();
}

std::optional<std::string> DateFormat::Format(Nanos time) const {
  const auto days = static_cast<int64_t>(FloorDivide(time, kNanosPerDay));
  const std::optional<CivilDate> date = DateOf(days);
  if (!date || date->year < 0 || date->year > 9999) return std::nullopt;
  const auto nanos = static_cast<int64_t>(time - Nanos{days} * kNanosPerDay);
  const int64_t seconds = nanos / kNanosPerSecond;
  const int64_t hour = seconds / 3600;
  const Parts parts{.year = date->year,
                    .short_year = date->year % 100,
                    .month = date->month,
                    .day = date->day,
                    .day_of_year = DayOfYear(*date),
                    .weekday = WeekdayOf(days),
                    .hour = hour,
                    .short_hour = (hour + 11) % 12 + 1,
                    .half = hour / 12,
                    .minute = seconds / 60 % 60,
                    .second = seconds % 60,
                    .nanos = nanos % kNanosPerSecond};
  std::string text;
  for (const Item item : items_) {
    if (!item.is_directive) {
      text += item.value;
      continue;
    }
    const Directive& directive = *FindDirective(item.value);
    const int64_t value = parts.*directive.part;
    if (directive.names.empty()) {
      text += Padded(value, directive.width);
    } else {
      text += directive.names[value - directive.least].substr(0, directive.width);
    }
  }
  return text;
}

std::optional<Nanos> DateFormat::Parse(Text text) const {
  Parts parts;
  for (const Item item : items_) {
    if (!item.is_directive) {
      if (!text.starts_with(item.value)) return std::nullopt;
      text.remove_prefix(1);
      continue;
    }
    const Directive& directive = *FindDirective(item.value);
    const std::optional<int64_t> value = TakeValue(text, directive);
    if (!value || *value < directive.least || *value > directive.most) return std::nullopt;
    parts.*directive.part = *value;
  }
  return text.empty() ? Assemble(parts) : std::nullopt;
}

}  // namespace pennon::sql
