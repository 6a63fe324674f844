// Single Lance files, outside any table.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"
#include "pennon/storage.h"

namespace pennon {

struct BufferInfo {
  int64_t position = 0;
  int64_t size = 0;
};

struct PageInfo {
  int64_t rows = 0;
  std::vector<BufferInfo> buffers;
  /// For people, such as `mini-block dictionary bit-packed`.
  std::string encoding;
};

struct FileMetadata {
  /// `2.0`, `2.1` or `2.2`.
  std::string version;
  int64_t column_metadata_bytes = 0;
  /// The first holds the schema.
  std::vector<BufferInfo> global_buffers;
  /// The pages of each stored column. A nested field may have several columns.
  std::vector<std::vector<PageInfo>> columns;
};

/// Immutable, cheap to copy and thread-safe.
class PENNON_EXPORT LanceFileReader {
 public:
  /// `columns` may name nested fields, such as `point.x`, which leaves the struct with only those.
  /// Nothing of the other columns is read, not even their metadata.
  static arrow::Result<LanceFileReader> Open(
      const std::string& uri, const StorageOptions& options = {},
      const std::optional<std::vector<std::string>>& columns = std::nullopt);

  /// Of the projected columns.
  std::shared_ptr<arrow::Schema> schema() const;
  /// Of the whole file.
  std::shared_ptr<arrow::Schema> file_schema() const;
  int64_t num_rows() const;

  /// Batches have at most `batch_size` rows.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> ReadRange(int64_t first, int64_t count,
                                                                     int64_t batch_size) const;
  /// `rows` may come in any order, and repeat.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> rows) const;

  arrow::Result<FileMetadata> ReadMetadata() const;
  arrow::Result<std::string> ReadGlobalBuffer(int64_t index) const;

 private:
  struct State;
  LanceFileReader() = default;

  std::shared_ptr<const State> state_;
};

struct FileWriterOptions {
  /// `2.0`, `2.1`, `2.2` or `stable`.
  std::string version = "stable";
  /// The most memory for the values of all columns together. Each page adds about 200 bytes.
  int64_t data_cache_bytes = int64_t{256} << 20;
  /// Roughly the most that a page's rows take in memory.
  int64_t max_page_bytes = 8 << 20;
  StorageOptions storage_options;
};

/// Not thread-safe. The file appears, in place of any other of that name, when `Finish` succeeds.
/// After a failure, or destruction before that, there is nothing.
class PENNON_EXPORT LanceFileWriter {
 public:
  static arrow::Result<LanceFileWriter> Create(const std::string& uri, const arrow::Schema& schema,
                                               const FileWriterOptions& options = {});
  LanceFileWriter(LanceFileWriter&&) noexcept;
  LanceFileWriter& operator=(LanceFileWriter&&) noexcept;
  ~LanceFileWriter();

  /// Columns are matched by name and cast safely. The batch is not used after the call.
  arrow::Status Write(const arrow::RecordBatch& batch);
  arrow::Status AddSchemaMetadata(const std::string& key, const std::string& value);
  /// Returns the index by which a reader finds it.
  arrow::Result<int64_t> AddGlobalBuffer(std::string_view bytes);
  /// Makes the file durable, and returns its number of rows.
  arrow::Result<int64_t> Finish();
  /// Removes what has been written, unless it is finished.
  void Abandon();

 private:
  struct State;
  explicit LanceFileWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace pennon
