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
/// directories are left out.
Result<Listing> ListObjects(const Client& client, const std::string& directory, bool recursive);

}  // namespace pennon::io::s3
