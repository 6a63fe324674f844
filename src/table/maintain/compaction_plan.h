// Choosing what to compact.
#pragma once

#include "base/row_set.h"
#include "table/maintain/compaction_settings.h"
#include "table/snapshot.h"

namespace pennon::table {

using FragmentGroup = std::vector<FragmentEntry>;

struct CompactionPlan {
  /// Runs of neighbouring fragments that are worth rewriting together.
  std::vector<FragmentGroup> groups;
  /// As in `CompactionMetrics`.
  std::map<std::string, int64_t> held_back_by;
};

Result<CompactionPlan> PlanCompaction(const Snapshot& snapshot, const CompactionSettings& settings,
                                      const StopCheck& stop);

/// Says which fragments the indices of a version allow to be compacted, and with which others.
class IndexRules {
 public:
  static Result<IndexRules> Of(const Snapshot& snapshot, bool compact_indexed);

  /// The indexes that cover only a part of `group`, or that would lose it unasked.
  std::set<std::string> Objectors(std::span<const FragmentEntry> group) const;
  bool Allow(std::span<const FragmentEntry> group) const { return Objectors(group).empty(); }

 private:
  struct Rule {
    std::string index;
    RowSet covered;
    bool may_move;
  };

  std::vector<Rule> rules_;
};

}  // namespace pennon::table
