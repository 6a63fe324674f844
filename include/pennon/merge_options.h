// What a staged job and a merge take.
#pragma once

#include "pennon/job_options.h"
#include "pennon/limits.h"

namespace pennon {

struct StagedOptions {
  /// How values find their rows: by `_rowoffset`, the position among the live rows of
  /// `read_version`, which it needs; by `_rowaddr` or `_rowid`; or by top-level key columns. A key
  /// may occur many times in the table, but only once in the source. A null matches nothing.
  std::vector<std::string> on;
  /// What the source calls them, if that differs.
  std::vector<std::string> right_on;
  /// Whether the values are for existing columns, whose other rows then keep theirs.
  bool overwrite = false;
  /// The rest are as in `JobOptions`.
  VersionRef read_version;
  std::string job_id;
  int64_t memory_limit = DefaultMemoryLimit();
  BlobOptions blobs;
  Access access;
};

struct MergeOptions {
  StagedOptions job;
  /// Refuses a source that leaves any live row without a value.
  bool require_full_coverage = false;
  /// The most tasks at once on local threads; by default, as cores and memory allow.
  std::optional<int> concurrency;
  /// Rounds of aligning again after other writers.
  int conflict_retries = 10;
  /// Reads and matches the source, with its keys in a temporary folder, and changes nothing.
  bool dry_run = false;
  /// Promises that no batch of the source is changed or freed by reading the next. A source that
  /// fits in memory is then not copied.
  bool batches_last = false;
  /// As in `JobOptions`.
  UpdateMode write_mode = UpdateMode::kColumns;
  std::string commit_message;
  /// `rows_total` is 0 while the source is read.
  std::function<arrow::Status(const Progress&)> progress;
  Executor executor;
};

}  // namespace pennon
