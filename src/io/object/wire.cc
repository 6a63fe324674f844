#include "io/object/wire.h"

#include <charconv>
#include <ctime>
#include <iomanip>
#include <sstream>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>
#include <arrow/util/value_parsing.h>

namespace pennon::io {

std::optional<int64_t> ParseCount(std::string_view text) {
  int64_t count = -1;
  if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 0) {
    return std::nullopt;
  }
  return count;
}

std::optional<WallTime> ParseIsoTime(std::string_view text) {
  int64_t nanoseconds = 0;
  if (!arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::NANO,
                                              &nanoseconds)) {
    return std::nullopt;
  }
  return WallTime(std::chrono::nanoseconds(nanoseconds));
}

std::optional<WallTime> ParseHttpTime(std::string_view text) {
  constexpr std::string_view kMonths = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != 29) return std::nullopt;
  const size_t month = kMonths.find(text.substr(8, 3));
  if (month == std::string_view::npos) return std::nullopt;
  return ParseIsoTime(std::string(text.substr(12, 4)) + (month / 3 < 9 ? "-0" : "-") +
                      std::to_string(month / 3 + 1) + "-" + std::string(text.substr(5, 2)) + "T" +
                      std::string(text.substr(17, 8)));
}

std::string FormatNow(const char* format) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::put_time(gmtime_r(&now, &parts), format);
  return text.str();
}

std::string RangeHeader(Range bytes) {
  return "bytes=" + std::to_string(bytes.begin) + "-" + std::to_string(bytes.end - 1);
}

std::string EscapePath(std::string_view path) {
  std::vector<std::string> parts;
  for (const std::string_view part : arrow::internal::SplitString(path, '/')) {
    parts.push_back(arrow::util::UriEscape(part));
  }
  return arrow::internal::JoinStrings(parts, "/");
}

bool IsPlainName(std::string_view name) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return name.find_first_not_of('.') != std::string_view::npos &&
         name.find_first_not_of(kAllowed) == std::string_view::npos;
}

}  // namespace pennon::io
