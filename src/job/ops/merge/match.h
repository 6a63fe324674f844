// From keys to addresses. No value ever enters a hash table.
#pragma once

#include "job/ops/merge/keys.h"

namespace pennon::job {

/// Gives files of pairs, in sections by run: the number of a source's row, and the address of a
/// row that has its key. A key that `source` has twice is an error.
Result<std::vector<SpillFile>> MatchKeys(Scratch& scratch, const KeySource& source,
                                         const KeySource& table);

struct Routed {
  /// Several only if its keys match far more rows than it has.
  std::vector<Run> runs;
  /// How many of its rows matched any.
  int64_t matched = 0;
};

/// Puts the matches of one run in the order of their addresses, and small values too.
Result<Routed> RouteRun(Scratch& scratch, const SpillFile& values,
                        std::span<const SpillRange> matches);

}  // namespace pennon::job
