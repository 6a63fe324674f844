// How the stores' protocols spell numbers, times and names.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/row_set.h"

namespace pennon::io {

using WallTime = std::chrono::system_clock::time_point;

/// A whole decimal number that is not negative, or nothing.
std::optional<int64_t> ParseCount(std::string_view text);

/// As in `2025-01-20T14:49:07.000Z`.
std::optional<WallTime> ParseIsoTime(std::string_view text);
/// As in `Mon, 20 Jan 2025 14:49:07 GMT`, whatever the locale.
std::optional<WallTime> ParseHttpTime(std::string_view text);
/// The present time in UTC, in a format of `strftime` and with English names.
std::string FormatNow(const char* format);

/// As HTTP writes a range of bytes, which must not be empty.
std::string RangeHeader(Range bytes);

/// Escapes all but unreserved characters and slashes.
std::string EscapePath(std::string_view path);
/// Whether `name` can stand for a region, an account or a bucket in a URL as it is.
bool IsPlainName(std::string_view name);

}  // namespace pennon::io
