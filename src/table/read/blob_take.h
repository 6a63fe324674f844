// The blobs of chosen rows. `column` is a blob field at the top or inside structs.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

struct BlobPlace {
  /// Null for a null blob. It is not held open.
  std::shared_ptr<io::ReadableFile> file;
  Range bytes;
};

/// Reads none of their bytes.
Result<std::vector<BlobPlace>> LocateBlobs(const Snapshot& snapshot, const std::string& column,
                                           std::span<const int64_t> addresses);

/// Gives `_rowaddr` and the bytes.
Result<std::shared_ptr<arrow::Table>> ReadBlobs(const Snapshot& snapshot, const std::string& column,
                                                std::span<const int64_t> addresses);

}  // namespace pennon::table
