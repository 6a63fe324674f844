// FSST's symbols, and the stored form of a table of them:
//
//   u8 count | 2 bytes that only a writer uses | u8 flags | "TSSF" | u64 text[count] |
//   u8 size[count] | zeros, up to 2312 bytes
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace pennon::codec::fsst {

/// The code that is followed by a literal byte. All the lower ones can name symbols.
inline constexpr int kEscape = 255;
inline constexpr int kLongestSymbol = 8;

struct Symbol {
  /// The first byte is the lowest. Those past `size` are zero.
  uint64_t text = 0;
  int size = 0;

  bool operator==(const Symbol&) const = default;
};

std::string SerializeSymbols(std::span<const Symbol> symbols);

/// The symbols in the order of their codes, or nothing if the table is switched off.
Result<std::optional<std::vector<Symbol>>> ParseSymbols(Bytes table);

}  // namespace pennon::codec::fsst
