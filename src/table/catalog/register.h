// The table `__manifest` of a directory namespace. Each row is an object:
//
//     object_id      its names, joined with `$`
//     object_type    `table` or `namespace`
//     location       a table's folder, relative to the root
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "table/storage.h"

namespace pennon::table {

using TableId = std::vector<std::string>;

std::string JoinId(const TableId& id);

/// The table's folder. Nothing if it is not registered, or there is no register.
Result<std::optional<std::string>> FindRegistered(const Storage& storage, const TableId& id);

/// Adds the table unless another writer has, and returns its folder either way. Its names must need
/// no escaping, and its parent namespace must exist.
Result<std::string> Register(const Storage& storage, const TableId& id, const std::string& folder);

}  // namespace pennon::table
