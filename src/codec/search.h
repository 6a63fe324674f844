#pragma once

#include <string_view>

namespace pennon::codec {

/// The same as `text.find(part)`, but quick even if the first byte of `part` is common.
size_t Find(std::string_view text, std::string_view part);

}  // namespace pennon::codec
