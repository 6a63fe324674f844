// The options and results of a table's maintenance.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "pennon/stop.h"

namespace pennon {

/// What to change in one column or nested field. Whatever is unset stays.
struct Alteration {
  /// Such as `label` or `point.x`.
  std::string path;
  std::optional<std::string> name;
  std::optional<bool> nullable;
  /// The values are cast safely. This rewrites the top-level column. A field that has an index
  /// cannot be cast; the other fields of its column keep theirs.
  std::shared_ptr<arrow::DataType> data_type;
  /// Only false is allowed. It takes the field, and those below it, out of the primary key.
  std::optional<bool> primary_key;
};

struct TagInfo {
  int64_t version = 0;
  /// Empty for the main one.
  std::string branch;
  int64_t manifest_size = 0;
};

struct BranchInfo {
  /// Empty for the main one.
  std::string parent_branch;
  int64_t parent_version = 0;
  /// In Unix seconds.
  int64_t create_at = 0;
  int64_t manifest_size = 0;
};

/// What is unset comes from the table's `lance.compaction.*` settings, or else is the default.
struct CompactionOptions {
  /// Neighbouring fragments with fewer live rows are joined; 1,048,576.
  std::optional<int64_t> target_rows_per_fragment;
  /// A fragment is also rewritten if more than this share of its rows is deleted; 0.1.
  std::optional<double> materialize_deletions_threshold;
  /// Or if more than this share of its bytes belongs to overwritten or dropped columns.
  double dead_bytes_threshold = 0.1;
  /// An index that holds row addresses, as most do, loses the fragments that are compacted. They
  /// are left alone unless this is set.
  bool compact_indexed = false;
  StopCheck stop;
  /// False lets any share of a fragment's rows be deleted.
  std::optional<bool> materialize_deletions;
};

struct CompactionMetrics {
  int64_t fragments_removed = 0;
  int64_t fragments_added = 0;
  /// Data and deletion files. Those removed stay on the store until a cleanup.
  int64_t files_removed = 0;
  int64_t files_added = 0;
  /// How many fragments each index no longer covers, by the index's name.
  std::map<std::string, int64_t> indices_pruned;
  /// How many fragments were left alone for the sake of each index, by the index's name.
  std::map<std::string, int64_t> held_back_by;
};

struct CleanupOptions {
  /// A version is removed only if it meets both. With neither, it must be two weeks old.
  std::optional<std::chrono::duration<double>> older_than;
  std::optional<int64_t> retain_versions;
  /// Files that no version names are kept for seven days, since another writer may be about to
  /// commit them. This removes them at any age, unless a Pennon job is running.
  bool delete_unverified = false;
  /// Otherwise tagged versions are just kept.
  bool error_if_tagged_old_versions = true;
  /// Counts, and removes nothing.
  bool dry_run = false;
  StopCheck stop;
};

struct CleanupStats {
  int64_t bytes_removed = 0;
  int64_t old_versions = 0;
  /// Blob sidecars included.
  int64_t data_files_removed = 0;
  int64_t transaction_files_removed = 0;
  int64_t index_files_removed = 0;
  int64_t deletion_files_removed = 0;
  /// Jobs that were abandoned or can no longer resume, and were removed with their files.
  int64_t jobs_removed = 0;
  /// The ids of the jobs for whose sake old versions or files were kept.
  std::vector<std::string> held_back_by;
};

}  // namespace pennon
