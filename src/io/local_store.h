#pragma once

#include "io/location.h"

namespace pennon::io {

/// The target of the temporary files by which a store is checked.
inline constexpr std::string_view kProbe = "probe";

/// What stands before `:/` at the start of a URI, in lower case. Empty for a plain path.
std::string SchemeOf(std::string_view uri);

/// The path that a plain path or a `file:` URI stands for. It may be relative.
Result<std::string> LocalPathOf(const std::string& uri);

/// Locates a plain path or a `file:` URI on a POSIX file system.
Result<Location> LocateLocal(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic);

/// A new name beside `path`, which Lance's readers skip and its cleanup collects.
std::string TemporaryName(const std::string& path);

/// The name that a file was to get once it was whole; empty unless `name` is a temporary one.
std::string_view TargetOfTemporary(std::string_view name);

}  // namespace pennon::io
