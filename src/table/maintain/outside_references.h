#pragma once

#include <map>
#include <unordered_set>

#include "pennon/stop.h"
#include "table/snapshot.h"

namespace pennon::table {

/// What versions refer to without listing it: managed blobs, external blobs and base paths. Any of
/// those can lie in a folder that a cleanup sweeps, under a name that looks like a sidecar's.
class OutsideReferences {
 public:
  using Paths = std::unordered_set<std::string>;

  /// Reads nothing but the manifest.
  Status Add(const Snapshot& snapshot);

  /// Those of the relative paths `files` that may hold such a blob, or may lie under a base.
  /// A table has many names, through links, mounts and endpoints, so it is enough that a reference
  /// ends with the path. This reads the descriptors of every Blob v2 column, unless `files` is
  /// empty.
  Result<Paths> FindAmong(const Paths& files, const StopCheck& stop) const;

 private:
  struct BlobColumn {
    Storage storage;
    FragmentEntry fragment;
    std::shared_ptr<const file::Field> field;
  };

  /// The URIs of the bases.
  Paths bases_;
  /// The names of the sidecar folders of data files that do not lie directly in the data directory.
  Paths sidecar_folders_;
  /// Each once, however many versions share it.
  std::map<std::string, BlobColumn> columns_;
};

}  // namespace pennon::table
