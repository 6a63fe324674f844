// Files of any format on any store, such as a merge's Parquet source or an export.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"
#include "pennon/storage.h"

namespace pennon {

namespace io {
class ReadableFile;
class WritableFile;
}  // namespace io

/// Immutable, cheap to copy and thread-safe.
class PENNON_EXPORT PlainFile {
 public:
  /// Knowing the size saves a request.
  static arrow::Result<PlainFile> Open(const std::string& uri, const StorageOptions& options = {},
                                       std::optional<int64_t> size = {});

  /// The sizes of all files below a folder, by their URIs; or of the file that `uri` names.
  static arrow::Result<std::map<std::string, int64_t>> Find(const std::string& uri,
                                                            const StorageOptions& options = {});

  int64_t size() const;
  /// Gives fewer bytes at the file's end.
  arrow::Result<std::string> Read(int64_t offset, int64_t count) const;

 private:
  std::shared_ptr<io::ReadableFile> file_;
};

/// Makes or replaces a file in one step. Not thread-safe. Destroyed before `Finish`, it leaves
/// nothing.
class PENNON_EXPORT PlainFileWriter {
 public:
  static arrow::Result<PlainFileWriter> Create(const std::string& uri,
                                               const StorageOptions& options = {});

  arrow::Status Append(std::string_view bytes);
  arrow::Status Finish();

 private:
  /// Null after `Finish` or a failure.
  std::shared_ptr<io::WritableFile> file_;
};

}  // namespace pennon
