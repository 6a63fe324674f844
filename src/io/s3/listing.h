// S3's listings, which Google's XML API shares.
#pragma once

#include "io/object/client.h"

namespace pennon::io::s3 {

Result<Listing> ListObjects(const Client& client, const ListRequest& wanted);

struct OpenUpload {
  std::string path;
  std::string id;
};

/// The multipart uploads whose paths begin with `start`. MinIO needs a second request for that, and
/// adds those of its other buckets.
Result<std::vector<OpenUpload>> ListUploads(const Client& client, const std::string& start,
                                            bool may_be_minio);

}  // namespace pennon::io::s3
