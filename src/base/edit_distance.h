#pragma once

#include <string_view>

namespace pennon {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t EditDistance(std::string_view a, std::string_view b);

}  // namespace pennon
