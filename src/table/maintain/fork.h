#pragma once

#include "table/maintain/continuity.h"

namespace pennon::table {

/// What a version of another branch has in common with the head, as the logs of both tell since
/// they parted. The ids of fields and fragments that were given out since then mean different
/// things on each side.
struct Fork {
  static Result<Fork> Between(const Snapshot& other, const Snapshot& head, const StopCheck& stop);

  /// The other version, with the head's names for the fields that both have kept.
  Snapshot other;
  /// The names that stand for different columns on the two sides, after a rename.
  std::set<std::string> clashing_names;
  /// Up to this id, a fragment is the same one on both sides. Only an unbroken log can tell.
  int64_t last_shared_fragment = -1;
  /// The fragments of new rows, on each side.
  std::set<int64_t> appended_here;
  std::set<int64_t> appended_there;
};

}  // namespace pennon::table
