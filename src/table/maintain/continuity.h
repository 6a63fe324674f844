#pragma once

#include <set>

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// What the log says of the time between an old version and the head.
struct Continuity {
  static Result<Continuity> Between(const Snapshot& old, const Snapshot& head,
                                    const StopCheck& stop);
  /// The same across branches. `path` has the head, the version that each branch on the way started
  /// from, and then the old version.
  static Result<Continuity> Along(std::span<const Snapshot> path, const StopCheck& stop);

  /// The head's columns that have had the same fields in every version, under whatever names.
  FieldIds columns;
  /// Those that changed their names among versions that are gone. Lance gives the id of a dropped
  /// column out again, so they may also be other columns.
  FieldIds uncertain;
  /// If so, the ids of fields, fragments and rows mean something else.
  bool overwritten = false;
  bool has_gaps = false;
  std::set<int64_t> appended_fragments;
};

/// Gives the fields below `then` the names that they have in `now`, if their ids are among `same`.
Status FollowRenamedFields(const file::Field& now, file::Field& then, const FieldIds& same);

}  // namespace pennon::table
