#pragma once

#include "io/location.h"

namespace pennon::io {

/// `hdfs://host:port/path`, which is only read, through Arrow.
Result<Location> LocateHdfs(const std::string& uri, const StorageOptions& options,
                            std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io
