// Choosing what to compact.
#pragma once

#include "base/row_set.h"
#include "pennon/maintenance_options.h"
#include "table/snapshot.h"

namespace pennon::table {

using FragmentGroup = std::vector<FragmentEntry>;

/// Runs of neighbouring fragments that are worth rewriting together.
Result<std::vector<FragmentGroup>> PlanCompaction(const Snapshot& snapshot,
                                                  const CompactionOptions& options);

/// Says which fragments the indices of a version allow to be compacted, and with which others.
class IndexRules {
 public:
  static Result<IndexRules> Of(const Snapshot& snapshot, const CompactionOptions& options);

  /// Whether every index covers all of `group` or none of it, and none is lost unasked.
  bool Allow(std::span<const FragmentEntry> group) const;

 private:
  struct Rule {
    RowSet covered;
    bool may_move;
  };

  std::vector<Rule> rules_;
};

}  // namespace pennon::table
