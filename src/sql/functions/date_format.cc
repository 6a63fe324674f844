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
constexpr auto kSmallHalves = std::to_array<Text>({"am", "pm"});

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
  // These are only written.
  int64_t century = 0;
  int64_t quarter = 0;
  int64_t iso_weekday = 0;
  int64_t sunday_week = 0;
  int64_t monday_week = 0;
  int64_t iso_week = 0;
  int64_t iso_year = 0;
  int64_t short_iso_year = 0;
  int64_t unix_seconds = 0;
  int64_t offset = 0;
};

enum class Form : uint8_t {
  /// A number that zeros fill to its width, or a name.
  kPlain,
  /// A number that spaces fill.
  kSpaced,
  /// The digits of a fraction of a second. With no width, it has 0, 3, 6 or 9 as it needs.
  kFraction,
  /// The hours of an offset, then its minutes, then its seconds, as far as the width goes.
  kOffset,
};

struct Directive {
  /// What follows the `%`. Spaces separate several spellings.
  Text spellings;
  int64_t Parts::* part;
  /// The digits of a number, or the most letters of a name.
  size_t width;
  /// The values that can be read. `most` is 0 for a directive that is only written.
  int64_t least = 0;
  int64_t most = 0;
  Form form = Form::kPlain;
  /// The names of the values from `least` on, if it is not written as a number.
  std::span<const Text> names;
};

constexpr int64_t kMostNanos = kNanosPerSecond - 1;

constexpr auto kDirectives = std::to_array<Directive>({
    {"Y", &Parts::year, 4, 0, 9999},
    {"y", &Parts::short_year, 2, 0, 99},
    {"m", &Parts::month, 2, 1, 12},
    {"b h", &Parts::month, 3, 1, 12, Form::kPlain, kMonths},
    {"B", &Parts::month, 9, 1, 12, Form::kPlain, kMonths},
    {"d", &Parts::day, 2, 1, 31},
    {"e", &Parts::day, 2, 1, 31, Form::kSpaced},
    {"j", &Parts::day_of_year, 3, 1, 366},
    {"a", &Parts::weekday, 3, 0, 6, Form::kPlain, kWeekdays},
    {"A", &Parts::weekday, 9, 0, 6, Form::kPlain, kWeekdays},
    {"w", &Parts::weekday, 1, 0, 6},
    {"H", &Parts::hour, 2, 0, 23},
    {"k", &Parts::hour, 2, 0, 23, Form::kSpaced},
    {"I", &Parts::short_hour, 2, 1, 12},
    {"l", &Parts::short_hour, 2, 1, 12, Form::kSpaced},
    {"p", &Parts::half, 2, 0, 1, Form::kPlain, kHalves},
    {"P", &Parts::half, 2, 0, 1, Form::kPlain, kSmallHalves},
    {"M", &Parts::minute, 2, 0, 59},
    {"S", &Parts::second, 2, 0, 59},
    {"f", &Parts::nanos, 9, 0, kMostNanos},
    {".f", &Parts::nanos, 0, 0, kMostNanos, Form::kFraction},
    {"3f", &Parts::nanos, 3, 0, kMostNanos, Form::kFraction},
    {"6f", &Parts::nanos, 6, 0, kMostNanos, Form::kFraction},
    {"9f", &Parts::nanos, 9, 0, kMostNanos, Form::kFraction},
    {"C", &Parts::century, 2},
    {"q", &Parts::quarter, 1},
    {"u", &Parts::iso_weekday, 1},
    {"U", &Parts::sunday_week, 2},
    {"W", &Parts::monday_week, 2},
    {"V", &Parts::iso_week, 2},
    {"G", &Parts::iso_year, 4},
    {"g", &Parts::short_iso_year, 2},
    {"s", &Parts::unix_seconds, 1},
    {":::z", &Parts::offset, 3, 0, 0, Form::kOffset},
    {"z", &Parts::offset, 5, 0, 0, Form::kOffset},
    {":z Z", &Parts::offset, 6, 0, 0, Form::kOffset},
    {"::z", &Parts::offset, 9, 0, 0, Form::kOffset},
});

/// Directives that stand for a layout.
struct Shorthand {
  Text spellings;
  Text layout;
};

constexpr auto kShorthands = std::to_array<Shorthand>({
    {"F", "%Y-%m-%d"},
    {"D x", "%m/%d/%y"},
    {"v", "%e-%b-%Y"},
    {"T X", "%H:%M:%S"},
    {"R", "%H:%M"},
    {"r", "%I:%M:%S %p"},
    {"c", "%a %b %e %T %Y"},
    {"+", "%FT%T%.f%:z"},
    {".3f", ".%3f"},
    {".6f", ".%6f"},
    {".9f", ".%9f"},
    {"t", "\t"},
    {"n", "\n"},
});

Status CheckServes(const Directive& directive, DateFormat::Use use, Text written) {
  using enum DateFormat::Use;
  if (use == kRead && directive.most == 0) {
    return Status::NotImplemented("reading the directive ", Quoted(written), " is not supported");
  }
  if (use != kWriteZoned && directive.form == Form::kOffset) {
    return Status::Invalid("an offset needs a timestamp with a time zone");
  }
  constexpr std::array kTimeParts = {&Parts::hour,   &Parts::short_hour, &Parts::half,
                                     &Parts::minute, &Parts::second,     &Parts::nanos};
  if (use == kWriteTime && std::ranges::count(kTimeParts, directive.part) == 0) {
    return Status::Invalid("a time of day has no ", Quoted(written));
  }
  return Status::OK();
}

/// Nothing if the year is out of range.
std::optional<Parts> PartsOf(Nanos time, int64_t offset) {
  const auto days = static_cast<int64_t>(FloorDivide(time, kNanosPerDay));
  const std::optional<CivilDate> date = DateOf(days);
  if (!date || date->year < 0 || date->year > 9999) return std::nullopt;
  const auto nanos = static_cast<int64_t>(time - Nanos{days} * kNanosPerDay);
  const int64_t seconds = nanos / kNanosPerSecond;
  const int64_t hour = seconds / 3600;
  const int64_t day_of_year = DayOfYear(*date);
  const int64_t since_monday = (WeekdayOf(days) + 6) % 7;
  const CivilDate thursday = IsoThursday(days).value_or(*date);
  return Parts{.year = date->year,
               .short_year = date->year % 100,
               .month = date->month,
               .day = date->day,
               .day_of_year = day_of_year,
               .weekday = WeekdayOf(days),
               .hour = hour,
               .short_hour = (hour + 11) % 12 + 1,
               .half = hour / 12,
               .minute = seconds / 60 % 60,
               .second = seconds % 60,
               .nanos = nanos % kNanosPerSecond,
               .century = date->year / 100,
               .quarter = (date->month + 2) / 3,
               .iso_weekday = since_monday + 1,
               .sunday_week = (day_of_year + 6 - WeekdayOf(days)) / 7,
               .monday_week = (day_of_year + 6 - since_monday) / 7,
               .iso_week = (DayOfYear(thursday) + 6) / 7,
               .iso_year = thursday.year,
               .short_iso_year = FloorRemainder(thursday.year, 100),
               .unix_seconds = days * kSecondsPerDay + seconds - offset,
               .offset = offset};
}

std::string OffsetText(int64_t offset, size_t width) {
  const int64_t size = std::abs(offset);
  const int64_t seconds = width == 5 || width == 6 ? (size + 30) / 60 * 60 : size;
  std::string text = (offset < 0 ? "-" : "+") + FormatTime(seconds * kNanosPerSecond);
  if (width == 5) std::erase(text, ':');
  return text.substr(0, width);
}

std::string ValueText(int64_t value, const Directive& directive, char fill) {
  if (!directive.names.empty()) {
    return std::string(directive.names[value - directive.least].substr(0, directive.width));
  }
  if (directive.form == Form::kOffset) return OffsetText(value, directive.width);
  if (directive.form == Form::kFraction) {
    constexpr size_t kClockSize = Text("00:00:00").size();
    return directive.width == 0 ? FormatTime(value).substr(kClockSize)
                                : Padded(value, 9).substr(0, directive.width);
  }
  std::string digits = std::to_string(value);
  if (fill != 0 && digits.size() < directive.width) {
    digits.insert(0, directive.width - digits.size(), fill);
  }
  return digits;
}

std::optional<int64_t> TakeFraction(Text& text, size_t width) {
  if (width == 0 && !text.starts_with('.')) return 0;
  if (width == 0) text.remove_prefix(1);
  const size_t before = text.size();
  std::optional<int64_t> value =
      TakeDigits(text, std::max<size_t>(width, 1), width == 0 ? 9 : width);
  for (size_t digits = before - text.size(); value && digits < 9; ++digits) *value *= 10;
  return value;
}

std::optional<int64_t> TakeValue(Text& text, const Directive& directive) {
  if (directive.form == Form::kFraction) return TakeFraction(text, directive.width);
  if (directive.names.empty()) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    return TakeDigits(text, 1, directive.width);
  }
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

Result<DateFormat> DateFormat::Make(Text layout, Use use) {
  DateFormat format;
  ARROW_RETURN_NOT_OK(format.Append(layout, use));
  return format;
}

Status DateFormat::Append(Text layout, Use use) {
  while (!layout.empty()) {
    if (!layout.starts_with('%') || layout.starts_with("%%")) {
      items_.push_back({std::nullopt, layout.front()});
      layout.remove_prefix(layout.starts_with('%') ? 2 : 1);
      continue;
    }
    // A directive ends with its first character that is no modifier.
    const size_t modifiers = std::min(layout.find_first_not_of("-_0.:369", 1), layout.size());
    const Text written = FirstCharacters(layout, static_cast<int64_t>(modifiers) + 1);
    layout.remove_prefix(written.size());
    const bool refills = written.size() > 2 && IsOneOf(written.substr(1, 1), "- _ 0");
    const auto is_named = [name = written.substr(refills ? 2 : 1)](const auto& entry) {
      return IsOneOf(name, entry.spellings);
    };
    if (const auto* shorthand = std::ranges::find_if(kShorthands, is_named);
        shorthand != kShorthands.end() && !refills) {
      ARROW_RETURN_NOT_OK(Append(shorthand->layout, use));
      continue;
    }
    const auto* directive = std::ranges::find_if(kDirectives, is_named);
    if (directive == kDirectives.end()) {
      return Status::NotImplemented("the directive ", Quoted(written), " is not supported");
    }
    ARROW_RETURN_NOT_OK(CheckServes(*directive, use, written));
    const char modifier = refills ? written[1] : directive->form == Form::kSpaced ? '_' : '0';
    const char fill = modifier == '-' ? '\0' : modifier == '_' ? ' ' : '0';
    items_.push_back({directive - kDirectives.begin(), fill});
  }
  return Status::OK();
}

std::optional<std::string> DateFormat::Format(Nanos time, int64_t offset) const {
  const std::optional<Parts> parts = PartsOf(time, offset);
  if (!parts) return std::nullopt;
  std::string text;
  for (const Item& item : items_) {
    if (item.directive) {
      const Directive& directive = kDirectives[*item.directive];
      text += ValueText(*parts.*directive.part, directive, item.byte);
    } else {
      text += item.byte;
    }
  }
  return text;
}

std::optional<Nanos> DateFormat::Parse(Text text) const {
  Parts parts;
  for (const Item& item : items_) {
    if (!item.directive) {
      if (!text.starts_with(item.byte)) return std::nullopt;
      text.remove_prefix(1);
      continue;
    }
    const Directive& directive = kDirectives[*item.directive];
    const std::optional<int64_t> value = TakeValue(text, directive);
    if (!value || *value < directive.least || *value > directive.most) return std::nullopt;
    parts.*directive.part = *value;
  }
  return text.empty() ? Assemble(parts) : std::nullopt;
}

}  // namespace pennon::sql
