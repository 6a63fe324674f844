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
  kSpilledLineage = 1 << 11,
  kFragmentTree = 1 << 12,
  kIndependentCovering = 1 << 13,
  kManagedBlobs = 1 << 14,
  kLastingFieldIds = 1 << 15,
  kZoneSeeds = 1 << 16,
  kObjectMetadata = 1 << 17,
  kAddressIndices = 1 << 18,
  kInlineDeletions = 1 << 19,
};

}  // namespace pennon::table
