#pragma once

#include "io/location.h"

namespace pennon::io {

/// Locates a plain path or a `file://` URI on a POSIX file system.
Result<Location> LocateLocal(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic);

/// The name that a file was to get once it was whole; empty unless `name` is a temporary one.
std::string_view TargetOfTemporary(std::string_view name);

}  // namespace pennon::io
