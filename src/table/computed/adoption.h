#pragma once

#include "table/snapshot.h"

namespace pennon::table {

/// Makes the head ready to take the values that `columns` have in a version of another branch. It
/// adds those that the head lacks as nulls, and declares those that are computed there and not
/// here.
Result<Snapshot> AdoptColumns(Snapshot head, const Snapshot& other,
                              std::span<const std::string> columns);

/// Takes back what `AdoptColumns` made of `before`, unless another writer has committed since.
Status UndoAdoption(const Snapshot& before, const Snapshot& adopted);

}  // namespace pennon::table
