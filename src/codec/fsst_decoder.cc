// Decodes all the strings as one stream, a block at a time, and afterwards looks up where each
// ended. No branch then depends on an escape or on the length of a string.
#include <algorithm>

#include "codec/fsst.h"
#include "codec/fsst_symbols.h"
#include "codec/simd.h"

namespace pennon::codec {
namespace {

using fsst::kEscape;

/// A token is a stored byte, plus this if an escape precedes it.
constexpr uint16_t kLiteral = 256;
constexpr int64_t kBlock = 2048;
/// Up to this many, as in a take, setting up a block costs more than it saves.
constexpr int64_t kFewCodes = 128;
constexpr int64_t kFewestWideCodes = 32;
static_assert(kBlock * fsst::kLongestSymbol <= UINT16_MAX);

Status UnknownCode(int symbol_count) {
  return Corrupt("FSST data uses a code beyond its table of ", symbol_count, " symbols");
}

Status CutEscape() { return Corrupt("FSST string ends inside an escape"); }

/// Turns `size` bytes (at least 1) into tokens. `escaped` says whether the first is a literal.
PENNON_KERNEL inline void Tokenize(const uint8_t* bytes, int64_t size, bool escaped,
                                   uint16_t* tokens) {
  tokens[0] = bytes[0] + (escaped ? kLiteral : 0);
  uint16_t largest = tokens[0];
  for (int64_t i = 1; i < size; ++i) {
    tokens[i] = bytes[i] + (bytes[i - 1] == kEscape ? kLiteral : 0);
    largest = std::max(largest, tokens[i]);
  }
  if (largest != kLiteral + kEscape) return;
  // A literal 255, which UTF-8 never holds, was taken for an escape above.
  for (int64_t i = 1; i < size; ++i) {
    tokens[i] = bytes[i] + (tokens[i - 1] == kEscape ? kLiteral : 0);
  }
}

PENNON_KERNEL inline bool AllKnown(const uint16_t* tokens, int64_t size, int symbol_count) {
  uint16_t nearest = UINT16_MAX;
  for (int64_t i = 0; i < size; ++i) {
    nearest = std::min(nearest, static_cast<uint16_t>(tokens[i] - symbol_count));
  }
  return nearest >= kEscape - symbol_count;
}

/// Writes the text of each token, and in `reached` the bytes written up to its end.
PENNON_KERNEL inline void Emit(const uint64_t* texts, const uint8_t* sizes, const uint16_t* tokens,
                               int64_t count, uint8_t* out, uint16_t* reached) {
  size_t at = 0;
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) reached[i] = static_cast<uint16_t>(at += sizes[tokens[i]]);
  Store(out, texts[tokens[0]]);
  // Where speculative store bypass is off, as some cloud hosts force it, a load waits for the
  // addresses of all earlier stores. So those are worked out first, and a batch is loaded before it
  // is stored.
  constexpr int64_t kBatch = 6;
  int64_t i = 1;
  for (; i + kBatch <= count; i += kBatch) {
    std::array<size_t, kBatch> places;
    for (int64_t j = 0; j < kBatch; ++j) places[j] = reached[i + j - 1];
    for (int64_t j = 0; j < kBatch; ++j) Store(out + places[j], texts[tokens[i + j]]);
  }
  for (; i < count; ++i) Store(out + reached[i - 1], texts[tokens[i]]);
}

/// `FsstDecoder::Decode`, a code at a time.
Status DecodeFew(const uint64_t* texts, const uint8_t* sizes, int symbol_count,
                 const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
                 int64_t start, int64_t* ends) {
  for (int64_t string = 0; string < count; ++string) {
    const uint8_t* end = bytes + offsets[string + 1];
    for (const uint8_t* next = bytes + offsets[string]; next < end; ++next) {
      size_t token = *next;
      if (std::cmp_greater_equal(token, symbol_count)) [[unlikely]] {
        if (token != kEscape) return UnknownCode(symbol_count);
        if (++next == end) return CutEscape();
        token = kLiteral + *next;
      }
      Store(out + start, texts[token]);
      start += sizes[token];
    }
    ends[string] = start;
  }
  return Status::OK();
}

}  // namespace

Result<FsstDecoder> FsstDecoder::Make(Bytes table) {
  ARROW_ASSIGN_OR_RAISE(const auto symbols, fsst::ParseSymbols(table));
  FsstDecoder decoder;
  decoder.copies_ = !symbols.has_value();
  if (decoder.copies_) return decoder;
  for (const fsst::Symbol& symbol : *symbols) {
    auto& planes = decoder.planes_.bytes;
    for (int i = 0; i < symbol.size; ++i)
      planes[i][decoder.symbol_count_] = symbol.text >> 8 * i & 0xFF;
    planes[fsst::Planes::kSizes][decoder.planes_.symbol_count++] =
        static_cast<uint8_t>(symbol.size);
    decoder.texts_[decoder.symbol_count_] = symbol.text;
    decoder.sizes_[decoder.symbol_count_++] = static_cast<uint8_t>(symbol.size);
  }
  for (int byte = 0; byte < 256; ++byte) {
    decoder.texts_[kLiteral + byte] = byte;
    decoder.sizes_[kLiteral + byte] = 1;
  }
  return decoder;
}

Status FsstDecoder::Decode(const uint8_t* bytes, const int64_t* offsets, int64_t count,
                           uint8_t* out, int64_t start, int64_t* ends) const {
  if (count == 0) return Status::OK();
  const int64_t begin = offsets[0];
  const int64_t end = offsets[count];
  if (copies_ || begin == end) {
    std::copy(bytes + begin, bytes + end, out + start);
    for (int64_t i = 0; i < count; ++i) ends[i] = start + offsets[i + 1] - begin;
    return Status::OK();
  }
  if (end - begin >= kFewestWideCodes && ActiveSimd() == Simd::kAvx512 &&
      fsst::DecodeWide(planes_, bytes, offsets, count, out, start, ends)) {
    return Status::OK();
  }
  if (end - begin <= kFewCodes)
    return DecodeFew(texts_.data(), sizes_.data(), symbol_count_, bytes, offsets, count, out, start,
                     ends);
  return Dispatch([=, this](auto) PENNON_KERNEL {
    std::array<uint16_t, kBlock> tokens;
    std::array<uint16_t, kBlock> reached;  // The block's output so far, after each token.
    int64_t written = start;
    int64_t string = 0;
    while (offsets[string + 1] == begin) ends[string++] = start;
    bool escaped = false;
    for (int64_t first = begin; first < end; first += kBlock) {
      const int64_t size = std::min(kBlock, end - first);
      Tokenize(bytes + first, size, escaped, tokens.data());
      if (!AllKnown(tokens.data(), size, symbol_count_)) return UnknownCode(symbol_count_);
      Emit(texts_.data(), sizes_.data(), tokens.data(), size, out + written, reached.data());
      for (; string < count && offsets[string + 1] <= first + size; ++string) {
        const int64_t last = offsets[string + 1] - first - 1;
        if (tokens[last] == kEscape) return CutEscape();
        ends[string] = written + reached[last];
      }
      written += reached[size - 1];
      escaped = tokens[size - 1] == kEscape;
    }
    return Status::OK();
  });
}

}  // namespace pennon::codec
