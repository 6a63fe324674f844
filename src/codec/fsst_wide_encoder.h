#pragma once

#include <array>
#include <memory>

#include "codec/fsst_symbols.h"

namespace pennon::codec::fsst {

/// Encodes with AVX-512. It picks the same symbols as a `Matcher` does. Immutable and thread-safe.
class WideEncoder {
 public:
  using Plane = std::array<uint8_t, 256>;

  /// Symbols under a perfect hash of their first bytes, laid out to be looked up in registers.
  struct Table {
    /// The factors of the two hashes. One picks a shift, which is added to the other to give a
    /// slot.
    std::array<uint8_t, 4> factors{};
    Plane shifts{};
    /// 0, 128 or 256. A slot that no symbol hashes to repeats some symbol.
    int slots = 0;
    /// By slot. Byte `i` of each symbol is in `texts[i]`.
    std::array<Plane, kLongestSymbol> texts{};
    Plane sizes{};
    Plane codes{};
  };

  /// Takes the symbols of a `Matcher`. Gives null if AVX-512 is not in use, or in the rare case
  /// that it finds no perfect hash.
  static std::shared_ptr<const WideEncoder> Make(std::span<const Symbol> symbols);

  /// See `FsstEncoder::Encode`.
  void Encode(const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
              int64_t* ends) const;

 private:
  /// The code of each single byte, or `kEscape`.
  Plane by_byte_{};
  Table pairs_;
  Table longer_;
};

}  // namespace pennon::codec::fsst
