#include "file/compression.h"

namespace pennon::file {

Status Inflate(codec::Compressor compressor, Bytes framed, ByteVector& out, Allowance& allowance) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, codec::DecompressedSize(compressor, framed));
  ARROW_RETURN_NOT_OK(allowance.Spend(size));
  return codec::Decompress(compressor, framed, {out.Grow(size), static_cast<size_t>(size)});
}

Status Deflate(const Compression& compression, Bytes plain, ByteVector& out) {
  out.Expect(codec::MaxCompressedSize(compression.compressor, std::ssize(plain)));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, codec::Compress(compression.compressor,
                                                            compression.level, plain, out.end()));
  out.Grow(size);
  return Status::OK();
}

}  // namespace pennon::file
