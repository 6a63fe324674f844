// Unicode's classes of characters, as Lance's regular expressions define them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pennon::sql {

struct CharacterClass {
  /// The class for RE2, in brackets.
  std::string Alone() const;

  /// What stands for it between the brackets of another class.
  std::string WithinBrackets() const;

  std::string members;
  bool negated = false;
};

/// The class of `\d`, `\s`, `\w` or `\p{...}`, or of the same in upper case. Nothing for any other
/// escape.
std::optional<CharacterClass> FindClass(std::string_view escape);

/// Whether the first character of `text` is alphabetic or a number.
bool IsAlphanumeric(std::string_view text);

/// Whether `\w` matches a character, which is given as UTF-8.
bool IsWordCharacter(std::string_view character);

}  // namespace pennon::sql
