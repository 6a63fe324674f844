// S3's uploads in parts, which Google's XML API shares.
#pragma once

#include "io/object/upload.h"

namespace pennon::io::s3 {

/// The header that names the source of a copy.
using CopyHeader = std::function<Headers(const CopySource& source)>;

std::unique_ptr<Upload> NewMultipartUpload(std::shared_ptr<const Client> client, std::string path,
                                           Ownership ownership, CopyHeader copy_header);

/// Aborts those whose paths begin with `start`. `may_be_minio` is as for `ListUploads`.
Status AbortMultipartUploads(const Client& client, const std::string& start, bool may_be_minio);

}  // namespace pennon::io::s3
