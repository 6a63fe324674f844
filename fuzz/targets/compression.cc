// An input is a byte that picks the compressor, and bytes that are taken both as damaged compressed
// data and as plain data for a round trip.
#include "codec/compression.h"

#include "base/memory.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

using codec::Compressor;

std::string Compressed(Compressor compressor, Bytes plain) {
  std::vector<uint8_t> out(codec::MaxCompressedSize(compressor, std::ssize(plain)));
  const int64_t size = Must(codec::Compress(compressor, 1, plain, out.data()));
  return std::string(AsText(Bytes(out).first(size)));
}

Result<ByteVector> Decompressed(Compressor compressor, Bytes framed) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, codec::DecompressedSize(compressor, framed));
  ByteVector plain(size);
  ARROW_RETURN_NOT_OK(codec::Decompress(compressor, framed, plain));
  return plain;
}

bool RunCompression(Bytes input) {
  Cursor in(input);
  const Compressor compressor = in.Read<uint8_t>() % 2 == 1 ? Compressor::kLz4 : Compressor::kZstd;
  const Bytes bytes = in.TakeRest();
  const ByteVector again = Must(Decompressed(compressor, AsBytes(Compressed(compressor, bytes))));
  Require(AsText(again) == AsText(bytes), "decompressing does not undo compressing");
  return Accepted(Decompressed(compressor, bytes).status());
}

std::vector<std::string> Seeds() {
  std::string text;
  for (int i = 0; i < 100; ++i) text += "gate " + std::to_string(i * i);
  std::vector<std::string> seeds;
  for (const std::string& plain : {std::string(), text, std::string(2 << 20, 'x')}) {
    const std::string zstd = Compressed(Compressor::kZstd, AsBytes(plain));
    seeds.push_back('\2' + zstd);
    seeds.push_back('\2' + zstd.substr(sizeof(uint64_t)));
    seeds.push_back('\1' + Compressed(Compressor::kLz4, AsBytes(plain.substr(0, 4096))));
  }
  return seeds;
}

const Registration kRegistration({"compression", RunCompression, Seeds});

}  // namespace
}  // namespace pennon::fuzz
