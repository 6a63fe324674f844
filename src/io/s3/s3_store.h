// S3 and the stores that speak its protocol. Requests go through libcurl, since Arrow's file system
// has no conditional write, no copy of a range and no read into several buffers, and writes marker
// objects when it deletes. Arrow finds credentials, and reads where there is no libcurl.
#pragma once

#include "io/location.h"

namespace pennon::io::s3 {

/// Locates `s3://bucket/key`, or `s3+ddb://bucket/key?ddbTableName=name`, which is only read.
Result<Location> LocateS3(const std::string& uri, const StorageOptions& options,
                          std::shared_ptr<Traffic> traffic);

/// Refuses a server that does not honour `If-None-Match`. It finds that out once for each bucket in
/// a process, with an empty temporary file in `directory`. Any other kind of store passes.
Status CheckConditionalPut(const Location& directory);

}  // namespace pennon::io::s3
