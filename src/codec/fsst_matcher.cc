#include "codec/fsst_matcher.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec::fsst {

void Matcher::Assign(std::span<const Symbol> wanted) {
  symbols_.clear();
  by_triple_.fill(kEscape);
  const auto by_byte = std::span(by_pair_).subspan<kPairs>();
  std::ranges::fill(by_byte, kEscape);
  for (const Symbol& symbol : wanted) {
    const auto code = static_cast<uint8_t>(symbols_.size());
    if (code == kEscape) break;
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

  for (size_t row = 0; row < kPairs; row += 256) std::ranges::copy(by_byte, &by_pair_[row]);
  for (size_t code = 0; code < symbols_.size(); ++code) {
    if (sizes_[code] == 2) by_pair_[texts_[code]] = static_cast<uint8_t>(code);
  }
}

}  // namespace pennon::codec::fsst
