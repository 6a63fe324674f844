#pragma once

#include "pennon/maintenance_options.h"
#include "table/commit/row_changes.h"
#include "table/write/data_writer.h"

namespace pennon::table {

struct Compacted {
  Snapshot snapshot;
  CompactionMetrics metrics;
};

/// Writes the live rows of `group` as new fragments. `settings.fields` are all the table's.
Result<std::vector<Fragment>> RewriteRows(DataSettings settings,
                                          std::span<const FragmentEntry> group, int64_t target_rows,
                                          io::UncommittedFiles& files);

/// Does that for each group's `before`, and sets its `after`.
using RewriteAll =
    std::function<Status(std::span<RewriteGroup> groups, io::UncommittedFiles& files)>;

/// Rewrites small and wasteful fragments, with one commit or none. A group of fragments that other
/// writers touch meanwhile is left as they made it; if that is so for all, it is a conflict.
Result<Compacted> Compact(const Snapshot& snapshot, const CompactionOptions& options,
                          const RewriteAll& elsewhere = {});

}  // namespace pennon::table
