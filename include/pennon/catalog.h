#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <arrow/result.h>

#include "pennon/storage.h"

namespace pennon {

struct CatalogVersion {
  int64_t version = 0;
  /// From the top of the bucket or the file system, without a leading slash.
  std::string manifest_path;
};

/// A manifest that has been uploaded under a name of its own, and is to become a version.
struct StagedVersion {
  int64_t version = 0;
  std::string manifest_path;
  int64_t manifest_size = 0;
  /// `V1` or `V2`: how the table's manifests are named.
  std::string naming_scheme;
};

/// What a catalog does for one table, once it has said where the table is. Implement it and set
/// `Access::catalog`. It must be thread-safe, and may be destroyed on any thread.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// The options that override `Access::storage_options`. Called before each request, on any
  /// thread, so renew credentials ahead of time. Only credentials may change between calls.
  virtual arrow::Result<StorageOptions> VendedOptions() = 0;

  /// Whether versions come into being only through the catalog. If so, the next two are called, by
  /// the thread that opens or commits.
  virtual bool manages_versions() const { return false; }

  /// In any order; none for a table that is only declared.
  virtual arrow::Result<std::vector<CatalogVersion>> ListVersions(bool /*only_latest*/) {
    return arrow::Status::NotImplemented("this catalog does not list versions");
  }

  enum class Answer : uint8_t {
    kCreated,
    /// The table has that version already.
    kTaken,
    /// Nothing was done, for the reason given.
    kRefused,
  };
  struct Reply {
    Answer answer = Answer::kRefused;
    arrow::Status reason;
  };

  /// Has the catalog give the manifest its final name. A failure means that it may have done so,
  /// or may yet; it is then asked again, unless the failure is `Cancelled`.
  virtual arrow::Result<Reply> CreateVersion(const StagedVersion& /*staged*/) {
    return Reply{.reason = arrow::Status::NotImplemented("this catalog does not create versions")};
  }
};

}  // namespace pennon
