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
/// directories are left out. It may stop once it has the first `enough` names. All names begin with
/// `start`.
Result<Listing> ListObjects(const Client& client, const std::string& directory, bool recursive,
                            std::optional<int64_t> enough = std::nullopt,
                            const std::string& start = "");

struct OpenUpload {
  std::string path;
  std::string id;
};

/// The multipart uploads whose paths begin with `start`. MinIO adds those of its other buckets.
Result<std::vector<OpenUpload>> ListUploads(const Client& client, const std::string& start);

}  // namespace pennon::io::s3
