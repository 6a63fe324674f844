#include "codec/compression.h"

#include <memory>
#include <vector>

#include <arrow/util/compression.h>

namespace pennon::codec {
namespace {

constexpr uint32_t kZstdMagic = 0xFD2FB528;
constexpr int64_t kLz4MaxSize = 0x7E000000;
/// A byte of LZ4 lengthens a match by at most 255.
constexpr uint64_t kLz4MaxRatio = 255;
/// Four bytes of zstd can repeat one byte for a whole block of 128 KiB.
constexpr uint64_t kZstdMaxRatio = 32768;
/// A claim up to this size is too small to be worth checking before memory is set aside for it.
constexpr uint64_t kHarmlessSize = 1 << 20;

std::string_view Name(Compressor compressor) {
  return compressor == Compressor::kLz4 ? "LZ4" : "zstd";
}

int64_t PrefixBytes(Compressor compressor) { return compressor == Compressor::kLz4 ? 4 : 8; }

/// Arrow does not promise that a codec can be shared, and making one costs a small allocation.
Result<std::unique_ptr<arrow::util::Codec>> MakeCodec(Compressor compressor,
                                                      std::optional<int> level = std::nullopt) {
  if (compressor == Compressor::kLz4) return arrow::util::Codec::Create(arrow::Compression::LZ4);
  constexpr int kZstdOwnDefault = 3;  // Arrow's default is 1.
  return arrow::util::Codec::Create(arrow::Compression::ZSTD, level.value_or(kZstdOwnDefault));
}

bool IsBareZstd(Compressor compressor, Bytes framed) {
  return compressor == Compressor::kZstd && Cursor(framed).Read<uint32_t>() == kZstdMagic;
}

/// Finds the size of a zstd frame's content by decompressing it, as its header need not say.
Result<int64_t> MeasureZstd(Bytes frame) {
  ARROW_ASSIGN_OR_RAISE(const auto codec, MakeCodec(Compressor::kZstd));
  ARROW_ASSIGN_OR_RAISE(const auto stream, codec->MakeDecompressor());
  std::vector<uint8_t> discarded(size_t{1} << 16);
  int64_t size = 0;
  while (!stream->IsFinished()) {
    const auto step = stream->Decompress(std::ssize(frame), frame.data(), std::ssize(discarded),
                                         discarded.data());
    if (!step.ok()) return Corrupt("zstd data is damaged: ", step.status().message());
    if (step->bytes_read == 0 && step->bytes_written == 0) return Corrupt("zstd data is cut short");
    frame = frame.subspan(step->bytes_read);
    size += step->bytes_written;
  }
  return size;
}

}  // namespace

int64_t MaxCompressedSize(Compressor compressor, int64_t size) {
  // Covers the bounds that both libraries document: size/255 + 16, and size/256 + 64.
  return PrefixBytes(compressor) + size + size / 255 + 64;
}

Result<int64_t> Compress(Compressor compressor, std::optional<int> level, Bytes input,
                         uint8_t* out) {
  const int64_t size = std::ssize(input);
  if (compressor == Compressor::kLz4 && size > kLz4MaxSize) {
    return Status::Invalid("LZ4 takes at most ", kLz4MaxSize, " bytes at once, not ", size);
  }
  if (compressor == Compressor::kZstd && static_cast<uint32_t>(size) == kZstdMagic) {
    return Status::Invalid("zstd cannot store exactly ", size,
                           " bytes: readers would take that size for the start of a frame");
  }
  ARROW_ASSIGN_OR_RAISE(const auto codec, MakeCodec(compressor, level));
  const int64_t prefix = PrefixBytes(compressor);
  std::memcpy(out, &size, prefix);
  const int64_t room = MaxCompressedSize(compressor, size) - prefix;
  ARROW_ASSIGN_OR_RAISE(const int64_t written,
                        codec->Compress(size, input.data(), room, out + prefix));
  return prefix + written;
}

Result<int64_t> DecompressedSize(Compressor compressor, Bytes framed) {
  if (framed.empty()) return 0;
  if (IsBareZstd(compressor, framed)) return MeasureZstd(framed);
  Cursor cursor(framed);
  const uint64_t claimed = cursor.ReadUnsigned(PrefixBytes(compressor));
  if (!cursor.ok()) return Corrupt(Name(compressor), " data is cut short");
  const Bytes body = cursor.TakeRest();
  bool possible = claimed <= body.size() * kLz4MaxRatio;
  if (compressor == Compressor::kLz4) {
    possible = possible && claimed <= kLz4MaxSize && body.size() <= INT32_MAX;
  } else if (!possible && claimed <= body.size() * kZstdMaxRatio) {
    // zstd's own limit would let a damaged megabyte ask for 32 GiB, so a large claim needs proof.
    possible = claimed <= kHarmlessSize;
    if (!possible) {
      ARROW_ASSIGN_OR_RAISE(const int64_t measured, MeasureZstd(body));
      possible = claimed == static_cast<uint64_t>(measured);
    }
  }
  if (!possible) {
    return Corrupt(body.size(), " bytes of ", Name(compressor), " data cannot hold the ", claimed,
                   " that they claim");
  }
  return static_cast<int64_t>(claimed);
}

Status Decompress(Compressor compressor, Bytes framed, std::span<uint8_t> out) {
  if (framed.empty() && out.empty()) return Status::OK();
  Cursor cursor(framed);
  if (!IsBareZstd(compressor, framed)) cursor.Take(PrefixBytes(compressor));
  if (!cursor.ok()) return Corrupt(Name(compressor), " data is cut short");
  const Bytes body = cursor.TakeRest();
  ARROW_ASSIGN_OR_RAISE(const auto codec, MakeCodec(compressor));
  uint8_t nothing = 0;  // The libraries want an address even for no output.
  const Result<int64_t> written = codec->Decompress(std::ssize(body), body.data(), std::ssize(out),
                                                    out.empty() ? &nothing : out.data());
  if (!written.ok()) {
    return Corrupt(Name(compressor), " data is damaged: ", written.status().message());
  }
  if (*written != std::ssize(out)) {
    return Corrupt(Name(compressor), " data holds ", *written, " bytes, not ", out.size());
  }
  return Status::OK();
}

}  // namespace pennon::codec
