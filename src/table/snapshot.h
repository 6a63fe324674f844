// Finding and opening the versions of a table.
#pragma once

#include "table/format/transaction.h"
#include "table/storage.h"

namespace pennon::table {

/// How manifests are named. A table must keep to one way, or two writers could win one version.
enum class Naming : uint8_t {
  /// By the version.
  kV1,
  /// By its distance from 2^64 - 1, in 20 digits, so that the newest sorts first.
  kV2,
};

struct VersionList {
  Naming naming = Naming::kV2;
  /// Ascending. Cleanup leaves gaps.
  std::vector<int64_t> versions;
};

/// Always lists. Probing upward from the hint file could stop at a gap, short of the latest.
Result<VersionList> ListVersions(const Storage& storage);

/// The same, but it may lack old versions, which spares a long history most of its listing.
Result<VersionList> ListLatestVersions(const Storage& storage);

io::Location ManifestLocation(const Storage& storage, Naming naming, int64_t version);

/// One version of a table. Immutable, and cheap to copy.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(const Storage& storage, Naming naming, Manifest manifest);

  /// `version` may lead to another branch than that of `storage`.
  static Result<Snapshot> Open(const Storage& storage, const VersionRef& version);
  /// The same, but it must not.
  static Result<Snapshot> OpenOnBranch(const Storage& storage, const VersionRef& version);
  /// Any manifest of the table, such as a detached one.
  static Result<Snapshot> Read(const Storage& storage, Naming naming, const io::Location& file);
  /// Version 0 if there is no table yet.
  static Result<Snapshot> OpenLatestOrEmpty(const Storage& storage);

  /// Another version of the same table, which must exist.
  Result<Snapshot> At(int64_t version) const;
  /// Fails if this version is gone, or its number now belongs to a table or branch made anew.
  Status CheckStillThere() const;
  /// Nothing if a cleanup has removed it.
  Result<std::optional<Snapshot>> AtIfPresent(int64_t version) const;
  /// The operation that made a version, if the start of its manifest tells; else `kUnknown`.
  Result<Operation> PeekOperation(int64_t version) const;
  /// The latest version; this one costs no second reading.
  Result<Snapshot> Latest() const;

  const Storage& storage() const { return storage_; }
  Naming naming() const { return naming_; }
  const Manifest& manifest() const { return *manifest_; }
  const file::Schema& schema() const { return manifest_->schema; }
  int64_t version() const { return manifest_->version; }

  /// The one that made this version, unless it is gone.
  Result<std::optional<Transaction>> ReadTransaction() const;

  /// Refuses a store or a table that Pennon cannot commit to.
  Status CheckWritable() const;

 private:
  Storage storage_;
  Naming naming_ = Naming::kV2;
  std::shared_ptr<const Manifest> manifest_;
};

}  // namespace pennon::table
