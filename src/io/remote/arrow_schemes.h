// The stores that are only read. Each turns pylance's options into a URI for Arrow.
#pragma once

#include "io/location.h"

namespace pennon::io {

/// `gs://bucket/path`.
Result<Location> LocateGcs(const std::string& uri, const StorageOptions& options,
                           std::shared_ptr<Traffic> traffic);

/// `az://container/path`, or `abfss://container@account.dfs.core.windows.net/path`.
Result<Location> LocateAzure(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic);

/// `hdfs://host:port/path`.
Result<Location> LocateHdfs(const std::string& uri, const StorageOptions& options,
                            std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io
