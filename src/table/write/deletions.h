#pragma once

#include "base/row_set.h"
#include "io/uncommitted_files.h"
#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// All the deleted rows that a fragment is to have.
struct Deletions {
  Fragment* fragment;
  RowSet rows;
};

/// Writes a file for each, for the version after `head`, and makes its fragment name it. Gives
/// their places; `files` owns them.
Result<std::vector<io::Location>> WriteDeletions(const Snapshot& head,
                                                 std::span<const Deletions> deletions,
                                                 io::UncommittedFiles& files,
                                                 const StopCheck& stop);

}  // namespace pennon::table
