#pragma once

#include <optional>

#include "io/location.h"

namespace pennon::file {

/// Where a stored descriptor says that an external blob is: at a path under a base, or, with the
/// id 0, at an absolute URI.
struct ExternalName {
  uint32_t base_id = 0;
  std::string uri;
};

/// A table's rules for blobs that lie outside its data files and their sidecars. No call makes a
/// request. Thread-safe.
class ExternalBlobs {
 public:
  virtual ~ExternalBlobs() = default;

  /// What to store for a URI that a caller gives.
  virtual Result<ExternalName> Refer(const std::string& uri, bool outside_bases) const = 0;
  /// The reverse.
  virtual Result<std::string> UriOf(const ExternalName& name) const = 0;

  /// A stored name is trusted less than a caller's.
  virtual Result<io::Location> LocateStored(const ExternalName& name) const = 0;
  virtual Result<io::Location> LocateGiven(const std::string& uri) const = 0;
  /// The object of a managed blob, below a base path or else the table's root.
  virtual Result<io::Location> LocateManaged(std::optional<uint32_t> base_id,
                                             const std::string& path) const = 0;
};

}  // namespace pennon::file
