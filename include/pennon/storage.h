#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace pennon {

/// Settings of the store that holds a table, under pylance's keys. On local disk, `fsync` set to
/// `false` gives up durability in a power cut for speed.
using StorageOptions = std::map<std::string, std::string>;

/// What users call the branch that every table has.
inline constexpr std::string_view kMainBranch = "main";

/// A branch's name, and one of its versions or else its latest.
using BranchVersion = std::pair<std::string, std::optional<int64_t>>;

/// The latest version or a version's number, on the branch at hand; or a tag, or a version of any
/// branch.
using VersionRef = std::variant<std::monostate, int64_t, std::string, BranchVersion>;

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
