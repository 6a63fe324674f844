#pragma once

#include "base/cache.h"
#include "io/location.h"
#include "table/format/manifest.h"

namespace pennon::table {

inline constexpr std::string_view kDataDirectory = "data";
inline constexpr std::string_view kVersionsDirectory = "_versions";
inline constexpr std::string_view kTransactionsDirectory = "_transactions";
inline constexpr std::string_view kDeletionsDirectory = "_deletions";
inline constexpr std::string_view kIndicesDirectory = "_indices";
inline constexpr std::string_view kManagedBlobsDirectory = "_blobs";
inline constexpr std::string_view kBranchesDirectory = "tree";

/// Finds a table's files, under its root or its other bases. Cheap to copy, and thread-safe; copies
/// share a cache of metadata and their traffic counters.
class Storage {
 public:
  Storage() = default;
  /// Makes no request.
  static Result<Storage> Open(const std::string& uri, const Access& access,
                              int64_t cache_bytes = int64_t{256} << 20);

  Storage WithBases(std::vector<BasePath> bases) const;

  /// The same access to another table in this store, such as a branch. It has no bases.
  Storage At(std::string path) const;
  /// A folder of this table that is laid out like a table, such as a job's. It has no bases.
  Storage Below(std::string_view path) const;
  /// Undoes `Below`, and keeps the bases.
  Storage WholeTable() const;

  const io::Location& root() const { return shared_->root; }
  const Access& access() const { return shared_->access; }
  const std::vector<BasePath>& bases() const { return *bases_; }
  const std::shared_ptr<Cache>& cache() const { return shared_->cache; }
  const io::Traffic& traffic() const { return *shared_->traffic; }
  bool remote() const { return root().store->traits().remote; }

  /// One of the directories above, or with an empty name the root, of the table or of a base.
  Result<io::Location> Directory(std::optional<uint32_t> base_id, std::string_view directory) const;
  /// A file that a manifest names, in one of the directories above. It cannot leave its base.
  Result<io::Location> Resolve(std::optional<uint32_t> base_id, std::string_view directory,
                               std::string_view path) const;
  Result<io::Location> Resolve(const DataFile& file) const {
    return Resolve(file.base_id, kDataDirectory, file.path);
  }

  Result<const BasePath*> FindBase(uint32_t id) const;

  /// A URI that the caller names, with the options for its base.
  Result<io::Location> Reach(const std::string& uri, std::optional<uint32_t> base_id = {}) const;
  /// A URI that the table's own content names, which must not lead from an object store to local
  /// files unless the caller has listed it in `base_store_params`.
  Result<io::Location> Follow(const std::string& uri, std::optional<uint32_t> base_id = {}) const;

  /// The bytes that an ExternalFile message names.
  Result<std::string> ReadExternal(std::string_view message, std::optional<uint32_t> base_id,
                                   std::string_view directory) const;

 private:
  /// Null unless `base_store_params` has the URI or a folder above it.
  const StorageOptions* Listed(const std::string& uri) const;

  struct Shared {
    io::Location root;
    Access access;
    std::shared_ptr<Cache> cache;
    std::shared_ptr<io::Traffic> traffic;
  };

  std::shared_ptr<const Shared> shared_;
  /// Set by `Below`.
  std::shared_ptr<const Shared> whole_table_;
  std::shared_ptr<const std::vector<BasePath>> bases_;
};

}  // namespace pennon::table
