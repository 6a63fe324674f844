#pragma once

#include <array>
#include <vector>

#include "codec/fsst_symbols.h"
#include "codec/simd.h"

namespace pennon::codec::fsst {

/// No symbol holds this byte, except as its first. Written over the first byte after a string, it
/// keeps a match from running past the end. UTF-8 never uses it, so text loses nothing.
inline constexpr uint8_t kStop = 0xFF;

/// A symbol table arranged to find the longest symbol at a position without a branch. The price is
/// that of the symbols of three bytes or more, only one can start with the same three.
class Matcher {
 public:
  Matcher() { Assign({}); }

  /// Takes distinct symbols from the front of `wanted` until the table is full, passing over those
  /// whose place is taken or that hold `kStop`.
  void Assign(std::span<const Symbol> wanted);

  std::span<const Symbol> symbols() const { return symbols_; }

  /// The code of the longest symbol that `word` starts with, or `kEscape`.
  PENNON_KERNEL size_t Find(uint64_t word) const {
    const size_t longer = by_triple_[Slot(word)];
    const size_t shorter = by_pair_[word & 0xFFFF];
    const uint64_t start = word & masks_[longer];
    // Compilers turn a conditional into a branch here, which text makes unpredictable.
#if defined(__x86_64__)
    size_t code = shorter;
    asm("cmp %2, %1; cmove %3, %0"
        : "+r"(code)
        : "r"(start), "m"(texts_[longer]), "r"(longer)
        : "cc");
    return code;
#else
    return longer ^ ((longer ^ shorter) & -size_t{start != texts_[longer]});
#endif
  }

  /// The bytes of text that `code` stands for; 1 for `kEscape`.
  size_t size(size_t code) const { return sizes_[code]; }

 private:
  static constexpr int kSlotBits = 13;

  static size_t Slot(uint64_t word) {
    return static_cast<uint32_t>(word) * (0x9E3779U << 8) >> (32 - kSlotBits);
  }

  // By code. The mask and text of `kEscape` match nothing.
  std::array<uint64_t, 256> texts_;
  std::array<uint64_t, 256> masks_;
  std::array<uint8_t, 256> sizes_;
  /// The symbol of three bytes or more in each slot.
  std::array<uint8_t, 1 << kSlotBits> by_triple_;
  /// The longest symbol of up to two bytes, for each pair of bytes.
  std::array<uint8_t, 1 << 16> by_pair_;
  std::vector<Symbol> symbols_;
};

}  // namespace pennon::codec::fsst
