// Making and deleting branches.
#pragma once

#include "table/snapshot.h"

namespace pennon::table {

/// Gives the new branch's first version, which has the number and the files of `parent`.
Result<Snapshot> CreateBranch(const Snapshot& parent, const std::string& name);

/// Removes a branch of the table that `any` is a version of, with all its files; or what an
/// interrupted call has left of one. Refuses while a tag, another branch or a running job needs it.
Status DeleteBranch(const Snapshot& any, const std::string& name);

}  // namespace pennon::table
