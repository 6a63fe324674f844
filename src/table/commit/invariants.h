// What Lance demands of a manifest. `Commit` checks it before it publishes any, and `Validate`
// checks a stored one. Neither function reads a file.
#pragma once

#include "table/format/manifest.h"
#include "table/format/transaction.h"

namespace pennon::table {

/// Checks the schema, the flags, the base paths, every fragment and the indexes. A fault is
/// corrupt data.
Status CheckStoredManifest(const Manifest& manifest);

/// The same checks for the version that would follow `head`, and those on the step between the
/// two. It skips the fragments and indexes that the step cannot have made wrong, so its cost
/// follows the size of the change.
Status CheckNextManifest(const Manifest& head, const Manifest& next, Operation operation);

}  // namespace pennon::table
