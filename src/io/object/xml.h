// Picks values out of the stores' replies, whose XML has no comments, prefixes or nested repeats.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pennon::io {

/// The content of each complete element of that name, at any depth.
std::vector<std::string_view> Elements(std::string_view xml, std::string_view name);

/// The text of the first such element, with entities decoded. Empty if there is none.
std::string TextOf(std::string_view xml, std::string_view name);

/// Nothing if the text has a control character, which XML cannot carry.
std::optional<std::string> EscapeXml(std::string_view text);

}  // namespace pennon::io
