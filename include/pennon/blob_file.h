#pragma once

#include <memory>
#include <span>

#include <arrow/result.h>

#include "pennon/export.h"

namespace pennon {

namespace table {
struct BlobPlace;
}

/// One blob, of which only the parts that are asked for are read. It holds no file open, and works
/// until a cleanup removes its version. Immutable, cheap to copy and thread-safe.
class PENNON_EXPORT BlobFile {
 public:
  int64_t size() const;
  /// Returns how much it read, which is less than `into` holds only at the blob's end.
  arrow::Result<int64_t> ReadAt(int64_t position, std::span<uint8_t> into) const;

 private:
  friend class Dataset;
  BlobFile() = default;

  std::shared_ptr<const table::BlobPlace> place_;
};

}  // namespace pennon
