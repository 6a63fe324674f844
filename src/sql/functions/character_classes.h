// Unicode's classes of characters, as Lance's regular expressions define them.
#pragma once

#include <string_view>

namespace pennon::sql {

/// What stands for `\d`, `\D`, `\s`, `\S`, `\w` or `\W` between the brackets of a class in RE2.
/// Empty for any other escape.
std::string_view ClassMembers(std::string_view escape);

/// Whether `\w` matches a character, which is given as UTF-8.
bool IsWordCharacter(std::string_view character);

}  // namespace pennon::sql
