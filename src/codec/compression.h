// General-purpose compression in Lance's framing: a u32 size and a raw LZ4 block, or a u64 size
// and a zstd frame. All functions are thread-safe.
#pragma once

#include <optional>

#include "base/bytes.h"

namespace pennon::codec {

/// The numbers are the stored ones.
enum class Compressor : uint8_t { kLz4 = 1, kZstd = 2 };

/// The most bytes that `Compress` writes for `size` bytes.
int64_t MaxCompressedSize(Compressor compressor, int64_t size);

/// Returns the bytes written to `out`. Only zstd has levels.
Result<int64_t> Compress(Compressor compressor, std::optional<int> level, Bytes input,
                         uint8_t* out);

/// The size that `framed` claims to hold, refused if the compressor could not reach that ratio.
/// Also accepts empty input, and for zstd a bare frame.
Result<int64_t> DecompressedSize(Compressor compressor, Bytes framed);

/// Fills `out`, whose size must come from `DecompressedSize`.
Status Decompress(Compressor compressor, Bytes framed, std::span<uint8_t> out);

}  // namespace pennon::codec
