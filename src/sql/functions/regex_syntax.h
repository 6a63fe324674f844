// Rewrites Lance's regular expressions for RE2, which Arrow's kernels use.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/error.h"

namespace pennon::sql {

struct Regex {
  /// Every group that captures is named, as Arrow requires.
  std::string pattern;
  int groups = 0;
  std::map<std::string, int, std::less<>> group_by_name;
};

/// Makes `\d`, `\s` and `\w` cover all of Unicode. Leaves mistakes in the pattern for RE2 to find.
Result<Regex> TranslateRegex(std::string_view pattern, std::string_view flags);

/// Rewrites `\1`, `$1`, `${1}`, `${name}` and `$$`. A group that `regex` lacks gives nothing.
Result<std::string> TranslateReplacement(std::string_view replacement, const Regex& regex);

}  // namespace pennon::sql
