// S3 and the stores that speak its protocol. Arrow finds credentials, and reads where there is no
// libcurl.
#pragma once

#include "io/location.h"
#include "io/object/client.h"
#include "io/s3/settings.h"

namespace pennon::io::s3 {

/// Locates `s3://bucket/key`, or `s3+ddb://bucket/key?ddbTableName=name`, which is only read.
Result<Location> LocateS3(const std::string& uri, const StorageOptions& options,
                          std::shared_ptr<Traffic> traffic);

std::shared_ptr<Client> Connect(const std::string& scheme, const std::string& bucket,
                                const Settings& settings, std::shared_ptr<Traffic> traffic);

}  // namespace pennon::io::s3
