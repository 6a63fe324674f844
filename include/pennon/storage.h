#pragma once

#include <map>
#include <string>

namespace pennon {

/// Settings of the store that holds a table, under pylance's keys. On local disk, `fsync` set to
/// `false` gives up durability in a power cut for speed.
using StorageOptions = std::map<std::string, std::string>;

}  // namespace pennon
