// Operations that take several requests.
#pragma once

#include "io/location.h"

namespace pennon::io {

/// Whether the file of this name is now durable and has this content, which must be such that no
/// rival would write it. A failure has created nothing, unless it is `kCommitUnknown`.
Result<bool> CreateOnce(const Location& place, std::string_view content);

/// Nothing if there is no such file.
Result<std::optional<std::string>> ReadIfPresent(const Location& place);

/// Removes all that is in and below a directory which nobody needs, unfinished uploads too.
Status DeleteTree(const Location& directory);

/// Removes what killed writers left under a temporary name, where the real name is taken.
Status DeleteSpentTemporaries(const Location& directory);

}  // namespace pennon::io
