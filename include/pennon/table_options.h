// The options of `Dataset`'s methods.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pennon/stop.h"
#include "pennon/storage.h"

namespace pennon {

/// Columns computed by SQL: a name and an expression each.
using SqlColumns = std::vector<std::pair<std::string, std::string>>;

/// All top-level columns; or some, nested fields such as `point.x`, `_rowid` and `_rowaddr`; or
/// computed columns.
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
  StopCheck stop;
};

enum class WriteMode : uint8_t {
  /// Fails if the table exists.
  kCreate,
  /// These create the table if it does not exist.
  kAppend,
  kOverwrite,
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
  Access access;
  StopCheck stop;
};

struct FragmentInfo {
  int64_t id = 0;
  /// Deleted rows included.
  int64_t physical_rows = 0;
  int64_t deleted_rows = 0;
  /// Relative to their data directories.
  std::vector<std::string> data_files;
};

struct VersionInfo {
  int64_t version = 0;
  std::chrono::system_clock::time_point timestamp;
};

}  // namespace pennon
