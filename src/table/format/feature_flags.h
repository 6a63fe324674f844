#pragma once

#include <cstdint>

namespace pennon::table {

/// The bits of a manifest's reader and writer flags.
enum FeatureFlag : uint32_t {
  kDeletionFiles = 1,
  kStableRowIds = 2,
  kObsoleteV2 = 4,
  kHasConfig = 8,
  kHasBases = 16,
  kNoTransactionFile = 32,
  kOverlays = 64,
  kCoveringIndex = 128,
  kMixedVersions = 256,
  kStableFragmentReuse = 512,
  kTaggedFragmentReuse = 1024,
  kManagedBlobs = 2048,
  kAddressIndices = 1 << 18,
};

}  // namespace pennon::table
