#pragma once

#include <unordered_map>

#include "base/cache.h"
#include "file/blob/externals.h"
#include "file/container.h"
#include "io/location.h"

namespace pennon::file {

class FileReader;

/// One column of an open file.
struct ColumnSource {
  std::shared_ptr<const FileReader> file;
  int32_t index = 0;
  /// Set by `LoadColumns`.
  std::shared_ptr<const Column> column;
  /// For the blobs of a table.
  std::shared_ptr<const ExternalBlobs> externals;
  int64_t fragment_id = -1;
  /// The base path that the file lies under, if any.
  std::optional<uint32_t> base_id;

  /// Names the file and the column in a failure that is about the stored bytes.
  Status Blame(const Status& status) const;
};

/// Where each field is stored, by its id. A field that is not here reads as null.
using ColumnMap = std::unordered_map<int32_t, ColumnSource>;

/// Reads and parses the metadata of these columns alone, unless it is cached.
Status LoadColumns(ColumnMap& columns);

/// The footer and the metadata of an open file. Thread-safe.
class FileReader {
 public:
  /// What `cache` holds under this file's name must be of this same file.
  static Result<std::shared_ptr<const FileReader>> Open(const io::Location& location,
                                                        std::optional<int64_t> size,
                                                        std::shared_ptr<Cache> cache);

  const Footer& footer() const { return tail_->footer; }
  Version version() const { return footer().version; }
  const io::Location& location() const { return location_; }
  io::ReadableFile& bytes() const { return *file_; }
  Cache& cache() const { return *cache_; }
  /// A cache key for a part of this file.
  std::string Key(int64_t column, int64_t page) const;

  Result<std::string> ReadGlobalBuffer(int64_t index) const;
  Result<Range> LocateGlobalBuffer(int64_t index) const;
  Result<Descriptor> ReadDescriptor() const;

 private:
  friend Status LoadColumns(ColumnMap& columns);

  /// The last bytes of the file, which in a narrow one hold all its metadata.
  struct Tail {
    Footer footer;
    std::string bytes;
  };

  FileReader() = default;

  Status Load(std::span<ColumnSource* const> columns) const;
  Result<std::vector<std::string>> Read(std::span<const Range> ranges) const;
  Result<std::vector<Range>> ReadTable(int64_t table, std::span<const int64_t> indices) const;

  io::Location location_;
  std::shared_ptr<io::ReadableFile> file_;
  std::shared_ptr<Cache> cache_;
  std::shared_ptr<const Tail> tail_;
};

}  // namespace pennon::file
