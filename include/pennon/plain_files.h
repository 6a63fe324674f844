// Reading files of any format from any store, such as a merge's Parquet source.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"
#include "pennon/storage.h"

namespace pennon {

namespace io {
class ReadableFile;
}

/// Immutable, cheap to copy and thread-safe.
class PENNON_EXPORT PlainFile {
 public:
  static arrow::Result<PlainFile> Open(const std::string& uri, const StorageOptions& options = {});

  /// The URIs of all files below a folder, sorted; or the URI itself, if it names a file.
  static arrow::Result<std::vector<std::string>> Find(const std::string& uri,
                                                      const StorageOptions& options = {});

  int64_t size() const;
  /// Gives fewer bytes at the file's end.
  arrow::Result<std::string> Read(int64_t offset, int64_t count) const;

 private:
  std::shared_ptr<io::ReadableFile> file_;
};

}  // namespace pennon
