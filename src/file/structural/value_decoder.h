#pragma once

#include "codec/fsst.h"
#include "file/structural/encoding.h"

namespace pennon::file::structural {

/// What a read lends to the decoders, so that they need not allocate for each chunk.
struct Workspace {
  Allowance& allowance;
  ByteVector inflated;
  ByteVector words;
  PoolVector<int64_t> offsets;
};

/// Decodes a page's values, from mini-block chunks or one full-zip value at a time. Any stored
/// byte may be damaged. Immutable and thread-safe.
class ValueDecoder {
 public:
  static Result<ValueDecoder> Make(Encoding encoding, ValueType type);

  const Encoding& encoding() const { return encoding_; }
  const ValueType& type() const { return type_; }

  /// Appends the `wanted` ones of a chunk's `count` values, which are not none. There are
  /// `encoding().buffers()` buffers.
  Status DecodeChunk(std::span<Bytes> buffers, int64_t count, const RowSet& wanted, Values& out,
                     Workspace& workspace) const;

  /// Appends one full-zip value, of `encoding().ZippedWidth()` bytes if that is fixed.
  Status DecodeValue(Bytes stored, Values& out, Workspace& workspace) const;

 private:
  Status DecodeItems(std::span<const Bytes> buffers, int64_t count, const RowSet& wanted,
                     Values& out) const;
  Status DecodeStrings(Bytes buffer, int64_t count, const RowSet& wanted, Values& out,
                       Workspace& workspace) const;
  /// These append a value's bytes, and leave it to the caller to end it.
  Status AppendString(Bytes stored, ByteVector& out, Workspace& workspace) const;
  Status AppendParts(Bytes stored, ByteVector& out, Workspace& workspace) const;

  Encoding encoding_;
  ValueType type_;
  std::shared_ptr<const codec::FsstDecoder> fsst_;
  std::vector<ValueDecoder> parts_;
};

}  // namespace pennon::file::structural
