// What a later version shows of one commit. `made` is that commit's version, and `parent` the one
// before it. No manifest names its parent, so this is how the history of other writers is told.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

/// Whether `later`, or its transaction, names a file that the commit has added. That is proof.
Result<bool> NamesNewFiles(const Snapshot& parent, const Snapshot& made, const Snapshot& later);

/// For the very next version, if it names no new file: whether it surely has all that the commit
/// changed. `transaction` is the one that made `next`.
Result<bool> KeepsChanges(const Snapshot& parent, const Snapshot& made, const Snapshot& next,
                          const Transaction& transaction);

}  // namespace pennon::table
