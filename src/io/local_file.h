// Open files of a POSIX file system.
#pragma once

#include "io/store.h"

namespace pennon::io {

inline constexpr Traits kLocalTraits = {.max_gap = 2048, .max_request = 64 << 20};

/// The failure of a system call, from `errno`.
Status SystemError(std::string_view action, const std::string& path);

/// Makes the names in the directory that holds `path` durable.
Status SyncParent(const std::string& path);

/// Creates the directories that lead to `path`.
Status MakeParents(const std::string& path, bool sync);

Result<std::shared_ptr<ReadableFile>> OpenLocalFile(const std::string& path,
                                                    std::shared_ptr<Traffic> traffic);

/// What `Close` makes durable.
enum class Sync : uint8_t { kNothing, kContent, kContentAndName };

/// Also creates the directories that lead to the file.
Result<std::unique_ptr<WritableFile>> CreateLocalFile(const std::string& path, Sync sync,
                                                      std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io
