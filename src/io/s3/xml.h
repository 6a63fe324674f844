// Picks values out of S3's replies, whose XML has no comments, prefixes or nested repeats.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pennon::io::s3 {

/// The content of each complete element of that name, at any depth.
std::vector<std::string_view> Elements(std::string_view xml, std::string_view name);

/// The text of the first such element, with entities decoded. Empty if there is none.
std::string TextOf(std::string_view xml, std::string_view name);

}  // namespace pennon::io::s3
