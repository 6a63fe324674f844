#pragma once

#include <array>
#include <cstdint>

namespace pennon::codec::fsst {

/// A symbol table as AVX-512 looks it up: byte `i` of every symbol is in plane `i`, and their sizes
/// are in the last plane.
struct Planes {
  static constexpr int kSizes = 8;

  std::array<std::array<uint8_t, 256>, kSizes + 1> bytes{};
  int symbol_count = 0;
};

/// `FsstDecoder::Decode` with AVX-512, for strings that have at least one byte together. Gives
/// false for damaged data and for an escaped 255, after which the output holds anything.
bool DecodeWide(const Planes& planes, const uint8_t* bytes, const int64_t* offsets, int64_t count,
                uint8_t* out, int64_t start, int64_t* ends);

}  // namespace pennon::codec::fsst
