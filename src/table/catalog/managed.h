// Managed versioning: a catalog says which versions there are, and gives manifests their names.
#pragma once

#include <string>

#include "table/snapshot.h"

namespace pennon::table {

bool IsManaged(const Storage& storage);
/// `action` is a verb, such as "clean up".
Status CheckNotManaged(const Storage& storage, std::string_view action);

/// Refuses a catalog that keeps manifests under names of its own: other threads must be able to
/// read any version without asking it.
Result<VersionList> ListManaged(const Storage& storage, bool only_latest);

/// Whether the version after `head` is now `content`, which must be unique. A failure has
/// committed nothing, unless it is `kCommitUnknown`.
Result<bool> PublishManaged(const Snapshot& head, const std::string& content);

}  // namespace pennon::table
