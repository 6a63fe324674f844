#pragma once

#include "io/location.h"

namespace pennon::io {

/// Locates a plain path or a `file://` URI on a POSIX file system.
Result<Location> LocateLocal(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io
