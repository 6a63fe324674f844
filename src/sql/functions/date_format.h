// Dates and times in a layout of strftime's directives, in English whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/eval/calendar.h"

namespace pennon::sql {

class DateFormat {
 public:
  /// What a format is for. It can write a wall-clock time, with or without its offset, or a time
  /// of day, or it can read a wall-clock time.
  enum class Use : uint8_t { kWrite, kWriteZoned, kWriteTime, kRead };

  /// Refuses the directives that do not serve `use`.
  static Result<DateFormat> Make(std::string_view layout, Use use);

  /// Writes a wall-clock time that is `offset` seconds east of UTC. Gives nothing if its year is
  /// out of range.
  std::optional<std::string> Format(Nanos time, int64_t offset) const;

  /// Reads a wall-clock time. Parts that the layout lacks are those of 1970-01-01 00:00.
  std::optional<Nanos> Parse(std::string_view text) const;

 private:
  struct Item {
    /// A place in the table of directives. Without one, `byte` stands for itself.
    std::optional<size_t> directive;
    /// For a number: what fills it to its width, or 0 for nothing.
    char byte;
  };

  Status Append(std::string_view layout, Use use);

  std::vector<Item> items_;
};

}  // namespace pennon::sql
