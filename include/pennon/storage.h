#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>

namespace pennon {

/// Settings of the store that holds a table, under pylance's keys. On local disk, `fsync` set to
/// `false` gives up durability in a power cut for speed.
using StorageOptions = std::map<std::string, std::string>;

/// The latest version, a version's number, or a tag.
using VersionRef = std::variant<std::monostate, int64_t, std::string>;

class Catalog;

/// How to reach a table's files.
struct Access {
  StorageOptions storage_options;
  /// For files under the table's other base paths, by the base's path. A base that is not here
  /// takes `storage_options`.
  std::map<std::string, StorageOptions> base_store_params;
  /// For a table whose credentials or versions a catalog hands out.
  std::shared_ptr<Catalog> catalog;
};

}  // namespace pennon
