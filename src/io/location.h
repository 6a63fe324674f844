// From a URI to a store and a path in it.
#pragma once

#include <functional>

#include "io/store.h"
#include "pennon/storage.h"

namespace pennon::io {

/// A file or directory in a store.
struct Location {
  std::shared_ptr<Store> store;
  std::string path;

  Location operator/(std::string_view child) const {
    return {store, path + (path.ends_with('/') ? "" : "/") + std::string(child)};
  }
  std::string name() const { return store->Name(path); }

  Result<std::string> ReadAll() const;
  /// Writes a new, durable file.
  Status WriteAll(std::string_view content) const;
};

/// Tries them all, in parallel, and returns the first failure.
Status DeleteAll(std::span<const Location> files);

/// Takes a URI or a local path, which may be relative or start with `~/`. Makes no request.
Result<Location> Locate(const std::string& uri, const StorageOptions& options,
                        std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>());

using StoreOpener = std::function<Result<Location>(
    const std::string& uri, const StorageOptions& options, std::shared_ptr<Traffic> traffic)>;

/// Serves URIs that start with `scheme://` from now on. Call it before any thread locates one.
void RegisterScheme(const std::string& scheme, StoreOpener opener);

/// Reads an option that is `true` or `false`, in any of the usual spellings.
Result<bool> BooleanOption(const StorageOptions& options, const std::string& key, bool otherwise);

}  // namespace pennon::io
