// Operations that take several requests.
#pragma once

#include "io/location.h"

namespace pennon::io {

/// Whether the file of this name is now durable and has this content. Unless the store confirms the
/// creation, the stored bytes decide, so two writers of equal bytes both get true: content that
/// must have one winner holds something unique. A failure has created nothing, unless it is
/// `kCommitUnknown`.
Result<bool> CreateOnce(const Location& place, std::string_view content);

/// Refuses a store on which `CreateOnce` cannot work, or could overwrite a file. `CreateOnce` fails
/// there too; this is for finding out before long work. It may write and delete a file in
/// `directory`.
Status CheckCreateOnce(const Location& directory);

/// Nothing if there is no such file.
Result<std::optional<std::string>> ReadIfPresent(const Location& place);

/// Does `work`, and meanwhile discards the unfinished uploads whose paths begin with `start`.
Status BesideAbortingUploads(const Location& start, const std::function<Status()>& work);

/// Removes all that is in and below a directory which nobody needs, unfinished uploads too.
Status DeleteTree(const Location& directory);

/// Removes what killed writers left under a temporary name, where the real name is taken or there
/// is none.
Status DeleteSpentTemporaries(const Location& directory);

}  // namespace pennon::io
