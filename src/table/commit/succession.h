// Creating a manifest proves only that its name was free. If other writers make two versions while
// a commit is under way, and a cleanup removes the first of them, the name is free again. The
// commit then lands behind the latest version, which knows nothing of it.
#pragma once

#include <functional>

#include "table/snapshot.h"

namespace pennon::table {

/// Whether a later version has something that it can only have got from the one in question.
using Inherits = std::function<Result<bool>(const Snapshot& later)>;

/// Whether a version whose manifest has been created is the latest, or the later ones are as if
/// they were built on it. The first costs a listing. False proves nothing: the version may have
/// landed, been cleaned up, and been created again by a repeated request.
Result<bool> IsInLine(const Snapshot& made, const Inherits& inherits);

/// A new UUID for a transaction on `parent`. Its last group is a hash of the parent's transaction,
/// so that Pennon's commits prove what they were built on.
std::string UuidOfSuccessor(const Snapshot& parent);

}  // namespace pennon::table
