// Lance's directory namespace. Table `t` is the folder `{root}/t.lance`, unless the register at
// `{root}/__manifest` says otherwise. Only the register knows nested tables.
#pragma once

#include "table/catalog/register.h"

namespace pennon::table {

/// See `pennon::DirectoryNamespace`.
class Directory {
 public:
  static Result<Directory> Open(const std::map<std::string, std::string>& properties,
                                const StorageOptions& storage_options);

  const StorageOptions& storage_options() const { return root_.access().storage_options; }

  Result<std::optional<std::string>> Find(const TableId& id) const;
  Result<std::string> Declare(const TableId& id, const std::optional<std::string>& location) const;

 private:
  enum class Folder : uint8_t { kAbsent, kTable, kDeregistered };

  /// Whether the table's name alone may give its folder.
  bool IsListed(const TableId& id) const;
  Result<Folder> Inspect(const std::string& folder) const;
  Result<std::string> UriOf(const std::string& folder) const;
  Storage register_storage() const { return root_.Below("__manifest"); }

  Storage root_;
  bool uses_register_ = true;
  bool uses_listing_ = true;
};

}  // namespace pennon::table
