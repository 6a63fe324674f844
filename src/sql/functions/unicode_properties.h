// The names that may stand in `\p{...}`. RE2 knows general categories and scripts, each by one
// spelling. Lance knows them by several, and other properties of Unicode 16 too.
#pragma once

#include <string>
#include <string_view>

namespace pennon::sql {

struct UnicodeProperty {
  /// What stands between the brackets of a class in RE2.
  std::string members;
  /// Whether the property holds for all other characters.
  bool negated = false;
  /// Whether `members` is a single `\p{...}`, which RE2 can negate anywhere.
  bool native = false;
};

/// Case, spaces, `_` and `-` do not matter. Any other name is taken for a script, and left for RE2
/// to refuse.
UnicodeProperty FindProperty(std::string_view name);

}  // namespace pennon::sql
