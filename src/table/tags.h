// Tags: names for versions, each a JSON file under `_refs/tags/`.
#pragma once

#include "table/storage.h"

namespace pennon::table {

/// Refuses a tag that points into a branch.
Result<int64_t> TaggedVersion(const Storage& storage, const std::string& name);

}  // namespace pennon::table
