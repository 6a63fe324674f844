// The options of `Dataset`'s methods.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pennon/blob_options.h"
#include "pennon/stop.h"
#include "pennon/storage.h"

namespace pennon {

/// Columns computed by SQL: a name and an expression each.
using SqlColumns = std::vector<std::pair<std::string, std::string>>;

/// All top-level columns; or some, nested fields such as `point.x`, and row numbers such as
/// `_rowid`; or computed columns.
using Columns = std::variant<std::monostate, std::vector<std::string>, SqlColumns>;

struct ScanOptions {
  Columns columns;
  /// A SQL condition; empty for all rows.
  std::string filter;
  /// These count matching rows.
  int64_t offset = 0;
  std::optional<int64_t> limit;
  /// The most rows in one batch; by default, whatever is fastest.
  std::optional<int64_t> batch_size;
  /// The ids of the fragments to scan, in that order; by default, all.
  std::optional<std::vector<int64_t>> fragments;
  bool with_row_id = false;
  bool with_row_address = false;
  /// A filter always sees descriptions.
  BlobHandling blob_handling = BlobHandling::kDescriptions;
  /// For the batches that are read ahead. One batch holds at most a quarter, or else a single row.
  int64_t memory_limit = int64_t{512} << 20;
  StopCheck stop;
};

enum class WriteMode : uint8_t {
  /// Fails if the table exists.
  kCreate,
  /// These create the table if it does not exist.
  kAppend,
  kOverwrite,
};

/// Another place in which a table may name files, such as a folder of external blobs.
struct DatasetBasePath {
  /// A URI or an absolute path.
  std::string path;
  std::optional<std::string> name;
  /// Whether it has a table's folders. Such a base serves no external blobs.
  bool is_dataset_root = false;
  /// 0 lets the table choose.
  uint32_t id = 0;
};

struct WriteOptions {
  WriteMode mode = WriteMode::kCreate;
  int64_t max_rows_per_file = 1 << 20;
  /// A file ends with the batch that takes it past this size.
  int64_t max_bytes_per_file = int64_t{90} << 30;
  /// `2.0`, `2.1`, `2.2` or `stable`. By default the table's own, or `2.2` for a new one.
  std::string data_storage_version;
  /// Gives rows ids that survive updates and compaction. Only a new table can choose this.
  bool enable_stable_row_ids = false;
  /// Only for a new table.
  std::vector<DatasetBasePath> initial_bases;
  BlobOptions blobs;
  Access access;
  StopCheck stop;
  /// The names or paths of the bases that take the new data files in turn. By default those go into
  /// the table's own folder.
  std::vector<std::string> target_bases;
  /// Promises that all the data stays in memory, unchanged, during the write, as an `arrow::Table`
  /// does. The write is then faster, and adds less memory.
  bool data_in_memory = false;
};

/// Some rows, in any order and perhaps repeatedly. Each must be live.
struct RowSelection {
  enum class By : uint8_t {
    /// Among the live rows.
    kPosition,
    kAddress,
    kId,
  };

  By by = By::kPosition;
  std::vector<int64_t> numbers;
};

struct FragmentInfo {
  int64_t id = 0;
  /// Deleted rows included.
  int64_t physical_rows = 0;
  int64_t deleted_rows = 0;
  /// Relative to their data directories.
  std::vector<std::string> data_files;
};

/// How a version is stored, for people to look at. The words for encodings may change.
struct TableLayout {
  struct Column {
    std::string name;
    /// Of its pages, and of the blobs that the table holds for it.
    int64_t stored_bytes = 0;
    /// How many pages have each encoding.
    std::map<std::string, int64_t> encodings;
  };

  struct Index {
    std::string name;
    std::vector<std::string> columns;
    /// How many of the version's fragments it covers.
    int64_t fragments = 0;
  };

  struct Fragment {
    int64_t id = 0;
    /// For each column, the oldest remaining version since which the same files have held it; 0 if
    /// none does.
    std::vector<int64_t> written_in;
  };

  std::vector<Column> columns;
  std::vector<Index> indexes;
  std::vector<Fragment> fragments;
};

struct VersionInfo {
  int64_t version = 0;
  std::chrono::system_clock::time_point timestamp;
};

}  // namespace pennon
