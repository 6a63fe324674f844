#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <arrow/result.h>

#include "pennon/export.h"
#include "pennon/storage.h"

namespace pennon {

namespace table {
class Directory;
}

/// Lance's directory namespace: tables under one root, known by their folders' names or listed in
/// the table `__manifest`. Cheap to copy, and thread-safe.
class PENNON_EXPORT DirectoryNamespace {
 public:
  /// Takes pylance's properties. Those that start with `storage.` override `storage_options`.
  /// Makes no request.
  static arrow::Result<DirectoryNamespace> Open(
      const std::map<std::string, std::string>& properties,
      const StorageOptions& storage_options = {});

  /// What its tables are reached with.
  const StorageOptions& storage_options() const;

  /// The URI of a table, which may be only declared.
  arrow::Result<std::optional<std::string>> Find(const std::vector<std::string>& id) const;
  /// The same, after declaring the table unless the namespace has it. The namespace chooses where
  /// a table goes, so a `location` is refused unless it is that place.
  arrow::Result<std::string> Declare(const std::vector<std::string>& id,
                                     const std::optional<std::string>& location = {}) const;

 private:
  DirectoryNamespace() = default;

  std::shared_ptr<const table::Directory> directory_;
};

}  // namespace pennon
