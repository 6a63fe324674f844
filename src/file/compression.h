// General-purpose compression of a page's buffers.
#pragma once

#include "base/memory.h"
#include "codec/compression.h"
#include "file/allowance.h"

namespace pennon::file {

struct Compression {
  codec::Compressor compressor;
  std::optional<int> level;
};

/// Appends the decompressed form of `framed` to `out`.
Status Inflate(codec::Compressor compressor, Bytes framed, ByteVector& out, Allowance& allowance);

/// Appends the compressed form of `plain` to `out`.
Status Deflate(const Compression& compression, Bytes plain, ByteVector& out);

}  // namespace pennon::file
