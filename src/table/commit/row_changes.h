// The changes that add or remove rows.
#pragma once

#include "table/commit/commit.h"

namespace pennon::table {

/// `fragments` have no ids yet.
Result<Change> Append(const Snapshot& head, std::span<const Fragment> fragments);

struct NewTable {
  file::Schema schema;
  file::Version file_version = file::kDefaultVersion;
  /// Ignored unless the table is being created.
  bool stable_row_ids = false;
};

/// Also creates the table.
Result<Change> Overwrite(const Snapshot& head, const NewTable& table,
                         std::span<const Fragment> fragments);

}  // namespace pennon::table
