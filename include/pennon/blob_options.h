// How blobs are read and written.
#pragma once

#include <cstdint>

namespace pennon {

/// What a scan gives for a blob.
enum class BlobHandling : uint8_t {
  /// A struct that says where its bytes are, none of which are read.
  kDescriptions,
  /// The bytes, as `large_binary`.
  kBytes,
};

/// What becomes of a blob that is given as a URI.
enum class ExternalBlobMode : uint8_t {
  /// The table points at the object, and never changes or deletes it.
  kReference,
  /// Its bytes are copied into the table.
  kIngest,
};

struct BlobOptions {
  ExternalBlobMode external_blob_mode = ExternalBlobMode::kReference;
  /// Otherwise a reference must lie under one of the table's base paths.
  bool allow_external_blob_outside_bases = false;
};

}  // namespace pennon
