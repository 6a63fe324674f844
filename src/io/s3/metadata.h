// What a bucket says about its objects.
#pragma once

#include "io/s3/client.h"

namespace pennon::io::s3 {

Result<FileStatus> StatObject(const Client& client, const std::string& path);

struct Listing {
  std::vector<TreeEntry> files;
  /// Empty in a recursive listing.
  std::vector<std::string> directories;
};

/// Names are relative to `directory`. The empty objects that some tools make to stand for
/// directories are left out. It may stop once it has the first `enough` names.
Result<Listing> ListObjects(const Client& client, const std::string& directory, bool recursive,
                            std::optional<int64_t> enough = std::nullopt);

struct OpenUpload {
  std::string path;
  std::string id;
};

/// The multipart uploads in and below a directory. MinIO adds those of its other buckets.
Result<std::vector<OpenUpload>> ListUploads(const Client& client, const std::string& directory);

}  // namespace pennon::io::s3
