#include "sql/eval/text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <sstream>

#include "sql/characters.h"
#include "sql/diagnostics.h"

namespace pennon::sql {
namespace {

bool Skip(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<int32_t> TakeDate(std::string_view& text) {
  const auto year = TakeDigits(text, 4, 4);
  const bool dashes = Skip(text, "-");
  const auto month = TakeDigits(text, dashes ? 1 : 2, 2);
  if (dashes && !Skip(text, "-")) return std::nullopt;
  const auto day = TakeDigits(text, dashes ? 1 : 2, 2);
  return year && month && day ? DaysOf({*year, *month, *day}) : std::nullopt;
}

std::optional<int64_t> TakeTime(std::string_view& text) {
  const auto hour = TakeDigits(text, 1, 2);
  if (!Skip(text, ":")) return std::nullopt;
  const auto minute = TakeDigits(text, 2, 2);
  const bool has_second = Skip(text, ":");
  const auto second = has_second ? TakeDigits(text, 2, 2) : 0;
  if (!hour || !minute || !second || *hour > 23 || *minute > 59 || *second > 59) {
    return std::nullopt;
  }
  int64_t nanos = ((*hour * 60 + *minute) * 60 + *second) * kNanosPerSecond;
  if (has_second && Skip(text, ".")) {
    if (text.empty() || !IsDigit(text.front())) return std::nullopt;
    for (int64_t weight = kNanosPerSecond / 10; const auto digit = TakeDigits(text, 1, 1);) {
      nanos += *digit * weight;
      weight /= 10;
    }
  }
  return nanos;
}

/// Whether a number that no float can hold is too large, and not too small.
bool IsHuge(std::string_view number) {
  const size_t mark = std::min(number.find_first_of("eE"), number.size());
  const auto point = static_cast<int64_t>(std::min(number.find('.'), mark));
  const auto first = static_cast<int64_t>(number.find_first_of("123456789"));
  if (mark == number.size()) return first < point;
  const auto exponent = ParseInteger(number.substr(mark + 1));
  return exponent ? *exponent + point - first > 0 : number[mark + 1] != '-';
}

template <typename T>
std::string Shortest(T value, std::chars_format format) {
  if (std::isnan(value)) return "NaN";
  std::array<char, 64> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr};
}

/// Writes an exponent only if it is outside `least` to `most`.
template <typename T>
std::string FormatShortest(T value, int least, int most) {
  std::string text = Shortest(std::abs(value), std::chars_format::scientific);
  const size_t mark = text.find('e');
  if (mark != std::string::npos) {
    const int exponent = std::stoi(text.substr(mark + 1));
    text.resize(mark);
    if (exponent < least || exponent > most) {
      text.append("e").append(std::to_string(exponent));
    } else if (std::erase(text, '.'); exponent < 0) {
      text = "0." + std::string(-exponent - 1, '0') + text;
    } else {
      text.resize(std::max<size_t>(text.size(), exponent + 2), '0');
      text.insert(exponent + 1, 1, '.');
    }
  }
  return std::signbit(value) && !std::isnan(value) ? "-" + text : text;
}

struct IntervalUnit {
  std::string_view name;
  int64_t months = 0;
  int64_t days = 0;
  int64_t nanos = 0;
};

constexpr auto kIntervalUnits = std::to_array<IntervalUnit>({
    {.name = "year", .months = 12},
    {.name = "month", .months = 1},
    {.name = "week", .days = 7},
    {.name = "day", .days = 1},
    {.name = "hour", .nanos = 3600 * kNanosPerSecond},
    {.name = "minute", .nanos = 60 * kNanosPerSecond},
    {.name = "second", .nanos = kNanosPerSecond},
    {.name = "millisecond", .nanos = 1'000'000},
    {.name = "microsecond", .nanos = 1'000},
    {.name = "nanosecond", .nanos = 1},
});

}  // namespace

std::optional<int64_t> TakeDigits(std::string_view& text, size_t least, size_t most) {
  int64_t value = 0;
  size_t count = 0;
  for (; count < std::min(most, text.size()) && IsDigit(text[count]); ++count) {
    value = value * 10 + (text[count] - '0');
  }
  text.remove_prefix(count);
  return count >= least ? std::optional(value) : std::nullopt;
}

std::string Padded(int64_t value, size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  const std::string word = LowerAscii(TrimSpace(text));
  if (IsOneOf(word, "t tr tru true y ye yes on 1")) return true;
  if (IsOneOf(word, "f fa fal fals false n no of off 0")) return false;
  return std::nullopt;
}

std::optional<__int128_t> ParseInteger(std::string_view text) {
  text = TrimSpace(text);
  const bool negative = text.starts_with('-');
  Skip(text, "+-");
  uint64_t magnitude = 0;
  const char* end = text.end();
  const auto [stop, error] = std::from_chars(text.begin(), end, magnitude);
  if (error != std::errc() || stop != end) return std::nullopt;
  return negative ? -__int128_t{magnitude} : __int128_t{magnitude};
}

template <typename T>
std::optional<T> ParseFloat(std::string_view text) {
  text = TrimSpace(text);
  const bool negative = text.starts_with('-');
  Skip(text, "+-");
  if (text.starts_with('-') || text.ends_with(')')) return std::nullopt;
  T value = 0;
  const char* end = text.end();
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  if (error != std::errc()) value = IsHuge(text) ? std::numeric_limits<T>::infinity() : 0;
  return negative ? -value : value;
}

template std::optional<float> ParseFloat(std::string_view);
template std::optional<double> ParseFloat(std::string_view);

std::optional<int64_t> ParseTime(std::string_view text) {
  const std::optional<int64_t> nanos = TakeTime(text);
  return text.empty() ? nanos : std::nullopt;
}

std::optional<WrittenMoment> ParseMoment(std::string_view text) {
  const std::optional<int32_t> days = TakeDate(text);
  if (!days) return std::nullopt;
  const Nanos midnight = Nanos{*days} * kNanosPerDay;
  if (text.empty()) return WrittenMoment{midnight};
  if (!Skip(text, "Tt ")) return std::nullopt;
  const std::optional<int64_t> time = TakeTime(text);
  if (!time) return std::nullopt;
  if (text.empty()) return WrittenMoment{midnight + *time};
  const std::optional<int> offset = ParseOffset(TrimSpace(text));
  if (!offset) return std::nullopt;
  return WrittenMoment{midnight + *time - Nanos{*offset} * kNanosPerSecond, true, *offset};
}

Result<arrow::MonthDayNanoIntervalType::MonthDayNanos> ParseInterval(std::string_view text) {
  const Status malformed =
      Status::Invalid("expected an interval like '1 day 12 hours', found ", Quoted(text));
  if (TrimSpace(text).empty()) return malformed;
  arrow::MonthDayNanoIntervalType::MonthDayNanos sum{};
  std::istringstream words(LowerAscii(text));
  for (std::string number; words >> number;) {
    std::string name;
    words >> name;
    if (name.ends_with('s')) name.pop_back();
    const auto* unit = std::ranges::find(kIntervalUnits, name, &IntervalUnit::name);
    const std::optional<__int128_t> count = ParseInteger(number);
    if (unit == kIntervalUnits.end() || !count) return malformed;
    const auto months = Narrow<int32_t>(sum.months + *count * unit->months);
    const auto days = Narrow<int32_t>(sum.days + *count * unit->days);
    const auto nanos = Narrow<int64_t>(sum.nanoseconds + *count * unit->nanos);
    if (!months || !days || !nanos) return Status::Invalid("the interval is too long");
    sum = {*months, *days, *nanos};
  }
  return sum;
}

bool IsFinerThanNanos(std::string_view text) {
  constexpr size_t kNanoDigits = 9;
  const size_t point = text.find('.');
  if (point == std::string_view::npos) return false;
  std::string_view fraction = text.substr(point + 1);
  fraction = fraction.substr(0, fraction.find_first_not_of("0123456789"));
  return fraction.find_first_not_of('0', kNanoDigits) != std::string_view::npos;
}

template <typename T>
std::optional<FloatDigits> ShortestDigits(T value) {
  if (!std::isfinite(value)) return std::nullopt;
  std::string text = Shortest(value, std::chars_format::scientific);
  const size_t mark = text.find('e');
  int exponent = std::stoi(text.substr(mark + 1));
  text.resize(mark);
  if (const size_t point = text.find('.'); point != std::string::npos) {
    exponent -= static_cast<int>(text.erase(point, 1).size() - point);
  }
  return FloatDigits{std::stoll(text), exponent};
}

template std::optional<FloatDigits> ShortestDigits(float);
template std::optional<FloatDigits> ShortestDigits(double);

std::string FormatFloat(double value) { return FormatShortest(value, -5, 15); }
std::string FormatFloat(float value) { return FormatShortest(value, -6, 12); }
std::string FormatHalfFloat(float value) { return Shortest(value, std::chars_format::fixed); }

std::optional<std::string> FormatDate(int64_t days) {
  const std::optional<CivilDate> date = DateOf(days);
  if (!date) return std::nullopt;
  std::string text;
  if (date->year < 0 || date->year > 9999) text += date->year < 0 ? '-' : '+';
  return text + Padded(std::abs(date->year), 4) + "-" + Padded(date->month, 2) + "-" +
         Padded(date->day, 2);
}

std::string FormatTime(int64_t nanos) {
  const int64_t seconds = nanos / kNanosPerSecond;
  const std::string clock = Padded(seconds / 3600, 2) + ":" + Padded(seconds / 60 % 60, 2) + ":" +
                            Padded(seconds % 60, 2);
  std::string fraction = Padded(nanos % kNanosPerSecond, 9);
  while (fraction.ends_with("000")) fraction.resize(fraction.size() - 3);
  return fraction.empty() ? clock : clock + "." + fraction;
}

std::optional<std::string> FormatMoment(Nanos nanos) {
  const Nanos days = FloorDivide(nanos, kNanosPerDay);
  const std::optional<std::string> date = FormatDate(static_cast<int64_t>(days));
  if (!date) return std::nullopt;
  return *date + "T" + FormatTime(static_cast<int64_t>(nanos - days * kNanosPerDay));
}

std::string FormatOffset(int64_t seconds) {
  if (seconds == 0) return "Z";
  const int64_t minutes = (std::abs(seconds) + 30) / 60;
  return std::string(seconds < 0 ? "-" : "+") + Padded(minutes / 60, 2) + ":" +
         Padded(minutes % 60, 2);
}

}  // namespace pennon::sql
