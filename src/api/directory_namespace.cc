#include "pennon/directory_namespace.h"

#include "api/guard.h"
#include "table/catalog/directory.h"

namespace pennon {

Result<DirectoryNamespace> DirectoryNamespace::Open(
    const std::map<std::string, std::string>& properties, const StorageOptions& storage_options) {
  ARROW_ASSIGN_OR_RAISE(auto directory, table::Directory::Open(properties, storage_options));
  DirectoryNamespace opened;
  opened.directory_ = std::make_shared<table::Directory>(std::move(directory));
  return opened;
}

const StorageOptions& DirectoryNamespace::storage_options() const {
  return directory_->storage_options();
}

Result<std::optional<std::string>> DirectoryNamespace::Find(
    const std::vector<std::string>& id) const {
  return Guarded([&] { return directory_->Find(id); });
}

Result<std::string> DirectoryNamespace::Declare(const std::vector<std::string>& id,
                                                const std::optional<std::string>& location) const {
  return Guarded([&] { return directory_->Declare(id, location); });
}

}  // namespace pennon
