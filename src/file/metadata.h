// What Lance demands of the text in a schema.
#pragma once

#include <string_view>

#include "file/schema.h"

namespace pennon::file {

bool IsUtf8(std::string_view text);

/// Lance cannot open a file with a key that is not UTF-8, and reads such a value changed.
Status CheckUtf8(const Metadata& metadata);

/// Whether the metadata asks for a packed struct, in any spelling that Lance takes.
bool SaysPacked(const Metadata& metadata);
/// Refuses all spellings but `true` and `false`, since Lance cannot always read the others back.
Status CheckPacked(const Metadata& metadata);

}  // namespace pennon::file
