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
  /// Refuses directives other than %Y %y %m %b %B %d %j %a %A %H %I %p %M %S %f %F %T %%.
  static Result<DateFormat> Make(std::string_view layout);

  /// Writes a wall-clock time. Gives nothing if its year is out of range.
  std::optional<std::string> Format(Nanos time) const;

  /// Reads a wall-clock time. Parts that the layout lacks are those of 1970-01-01 00:00.
  std::optional<Nanos> Parse(std::string_view text) const;

 private:
  /// A directive's letter, or a byte that stands for itself.
  struct Item {
    char value;
    bool is_directive;
  };

  Status Append(std::string_view layout);

  std::vector<Item> items_;
};

}  // namespace pennon::sql
