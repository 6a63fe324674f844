// Azure Blob Storage.
#pragma once

#include "io/location.h"

namespace pennon::io::azure {

/// Locates `az://container/key`, or `abfss://container@account.dfs.core.windows.net/key`.
Result<Location> LocateAzure(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io::azure
