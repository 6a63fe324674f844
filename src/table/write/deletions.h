#pragma once

#include "base/row_set.h"
#include "io/uncommitted_files.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Writes the file that lists all the deleted `rows` of a fragment, for the version after `head`,
/// and makes the fragment name it. Gives its place; `files` owns it.
Result<io::Location> WriteDeletions(const Snapshot& head, const RowSet& rows, Fragment& fragment,
                                    io::UncommittedFiles& files);

}  // namespace pennon::table
