// The reverse of `ValueDecoder`. Values for FSST have been through it already.
#pragma once

#include "file/structural/encoding.h"

namespace pennon::file::structural {

/// How many values from `first` should go in one chunk: a power of two, which may pass their end.
int64_t ChunkSlots(const Encoding& encoding, const Values& values, int64_t first,
                   int64_t string_chunk_bytes);

/// Appends the value buffers of a chunk, each padded to eight bytes, and their sizes to `sizes`.
Status EncodeChunk(const Encoding& encoding, const Values& values, Range slots, ByteVector& out,
                   std::vector<int64_t>& sizes);

/// Appends one full-zip value, without its length.
Status EncodeValue(const Encoding& encoding, const Values& values, int64_t slot, ByteVector& out);

}  // namespace pennon::file::structural
