#pragma once

#include "pennon/maintenance_options.h"
#include "table/format/manifest.h"

namespace pennon::table {

/// What a compaction goes by: the caller's options, or else the table's `lance.compaction.*`
/// settings, or else the defaults. It passes over the settings that only tune Lance's own engine.
struct CompactionSettings {
  static Result<CompactionSettings> Of(const Manifest& manifest, const CompactionOptions& options);

  int64_t target_rows = 1 << 20;
  /// A fragment is rewritten even alone if it is above any of these three.
  double most_deleted_share = 0.1;
  double most_dead_share = 0.1;
  int64_t most_data_files = INT64_MAX;
  /// New fragments should stay below the first size. One of the second size is not small.
  int64_t most_bytes = INT64_MAX;
  int64_t enough_bytes = INT64_MAX;
  bool compact_indexed = false;

  /// The most that one compaction reads. With `soft_budget`, its first group may be larger.
  int64_t budget_of_fragments = INT64_MAX;
  int64_t budget_of_rows = INT64_MAX;
  int64_t budget_of_bytes = INT64_MAX;
  bool soft_budget = false;

  /// From `lance.row_lineage.*`: a longer lineage goes into a data file, and not the manifest.
  std::optional<int64_t> most_inline_lineage_bytes;
};

}  // namespace pennon::table
