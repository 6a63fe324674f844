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
  /// If the pattern has `\b` or `\B`: the same for framed text (see word_frames.h). Else empty.
  std::string framed;
  /// The pattern without its `\b` and `\B`.
  std::string without_boundaries;
  /// Whether `framed` may match the empty string, and so inside a frame. Set by the caller.
  bool can_be_empty = false;
  int groups = 0;
  std::map<std::string, int, std::less<>> group_by_name;
};

/// Makes `\d`, `\s` and `\w` cover all of Unicode. Leaves mistakes in the pattern for RE2 to find.
Result<Regex> TranslateRegex(std::string_view pattern, std::string_view flags);

/// Rewrites `\1`, `$1`, `${1}`, `${name}` and `$$`. A group that `regex` lacks gives nothing.
Result<std::string> TranslateReplacement(std::string_view replacement, const Regex& regex);

}  // namespace pennon::sql
