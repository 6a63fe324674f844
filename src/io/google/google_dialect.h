// Google Cloud Storage, through its XML API. That has S3's listings and uploads in parts.
#pragma once

#include "io/location.h"

namespace pennon::io::google {

/// Locates `gs://bucket/key`.
Result<Location> LocateGoogle(const std::string& uri, const StorageOptions& options,
                              std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io::google
