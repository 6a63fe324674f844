// The changes that add or remove rows.
#pragma once

#include "table/commit/commit.h"
#include "table/commit/indices.h"

namespace pennon::table {

/// `fragments` have no ids yet.
Result<Change> Append(const Snapshot& head, std::span<const Fragment> fragments);

struct NewTable {
  file::Schema schema;
  file::Version file_version = file::kDefaultVersion;
  /// Ignored unless the table is being created.
  bool stable_row_ids = false;
  std::vector<BasePath> bases;
};

/// Also creates the table.
Result<Change> Overwrite(const Snapshot& head, const NewTable& table,
                         std::span<const Fragment> fragments);

/// `changed` are fragments of the head with new deletion files, and `emptied` the ids of others.
Result<Change> Delete(const Snapshot& head, std::span<const Fragment> changed,
                      const std::set<int64_t>& emptied, std::string_view predicate);

/// Fragments of the head, and new ones without ids that hold their live rows in order.
struct RewriteGroup {
  std::vector<FragmentEntry> before;
  std::vector<Fragment> after;
};

/// Each group must lie wholly inside or outside each index.
Result<Change> Rewrite(const Snapshot& head, std::span<const RewriteGroup> groups,
                       LostCoverage& lost);

/// `added` have ids that the head does not use.
Change AddBases(const Snapshot& head, std::span<const BasePath> added);

Result<Change> Restore(const Snapshot& head, const Snapshot& old);

}  // namespace pennon::table
