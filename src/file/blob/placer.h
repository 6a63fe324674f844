#pragma once

#include "file/blob/extents.h"
#include "file/blob/sidecars.h"
#include "file/page_sink.h"

namespace pennon::file {

/// Puts the bytes of one field's blobs where their sizes say: in the data file, in a pack, or in a
/// sidecar of their own. Not thread-safe; its arguments must outlive it.
class BlobPlacer {
 public:
  BlobPlacer(BlobThresholds thresholds, PageSink& sink, Sidecars& sidecars)
      : thresholds_(thresholds), sink_(sink), sidecars_(sidecars) {}

  /// For legacy descriptors, which can only point into the data file.
  void KeepInline() { only_inline_ = true; }

  Result<BlobDescriptor> Put(Bytes bytes) { return Put(bytes, std::ssize(bytes)); }

  /// Copies blob `i` of `extents`, which are measured, and describes it in `*targets[i]`. Small
  /// ones are read together, and large ones are never in memory.
  Status Copy(const BlobExtents& extents, std::span<BlobDescriptor* const> targets);

  /// Closes the open pack.
  Status Finish();

 private:
  using Content = std::variant<Bytes, StoredBytes>;

  Result<BlobDescriptor> Put(const Content& content, int64_t size);
  Status Append(const Content& content, io::WritableFile& file) const;

  const BlobThresholds thresholds_;
  PageSink& sink_;
  Sidecars& sidecars_;
  Sidecars::New pack_;
  int64_t pack_bytes_ = 0;
  bool only_inline_ = false;
};

}  // namespace pennon::file
