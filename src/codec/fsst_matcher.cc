#include "codec/fsst_matcher.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec::fsst {
namespace {

bool HoldsStop(const Symbol& symbol) {
  for (int i = 1; i < symbol.size; ++i) {
    if ((symbol.text >> 8 * i & 0xFF) == kStop) return true;
  }
  return false;
}

}  // namespace

void Matcher::Assign(std::span<const Symbol> wanted) {
  symbols_.clear();
  by_triple_.fill(kEscape);
  std::array<uint8_t, 256> by_byte;
  by_byte.fill(kEscape);
  for (const Symbol& symbol : wanted) {
    const auto code = static_cast<uint8_t>(symbols_.size());
    if (code == kEscape) break;
    if (HoldsStop(symbol)) continue;
    if (symbol.size == 1) by_byte[symbol.text] = code;
    if (symbol.size >= 3) {
      uint8_t& slot = by_triple_[Slot(symbol.text)];
      if (slot != kEscape) continue;
      slot = code;
    }
    texts_[code] = symbol.text;
    masks_[code] = LowBits(int64_t{8} * symbol.size);
    sizes_[code] = static_cast<uint8_t>(symbol.size);
    symbols_.push_back(symbol);
  }
  texts_[kEscape] = 1;
  masks_[kEscape] = 0;
  sizes_[kEscape] = 1;

  for (size_t row = 0; row < by_pair_.size(); row += 256)
    std::ranges::copy(by_byte, &by_pair_[row]);
  for (size_t code = 0; code < symbols_.size(); ++code) {
    if (sizes_[code] == 2) by_pair_[texts_[code]] = static_cast<uint8_t>(code);
  }
}

}  // namespace pennon::codec::fsst
