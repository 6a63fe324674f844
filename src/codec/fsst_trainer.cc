// Grows a symbol table as Boncz, Neumann and Leis describe in "FSST: Fast Random Access String
// Compression": encode a sample, count the symbols used and the pairs of neighbours, and make the
// next table from those that cover the most text.
#include <algorithm>
#include <numeric>
#include <utility>

#include "codec/fsst.h"
#include "codec/fsst_matcher.h"
#include "codec/fsst_wide_encoder.h"

namespace pennon::codec {
namespace {

using fsst::kEscape;
using fsst::kLongestSymbol;
using fsst::Matcher;
using fsst::Symbol;

constexpr int64_t kSampleBytes = 32 << 10;
constexpr int64_t kPieceBytes = 256;

/// Strings, or parts of long ones, from all over the input.
struct Sample {
  std::vector<uint8_t> text;
  std::vector<int64_t> offsets = {0};

  int64_t count() const { return std::ssize(offsets) - 1; }
  void Add(const uint8_t* bytes, int64_t begin, int64_t end) {
    if (begin == end) return;
    text.insert(text.end(), bytes + begin, bytes + end);
    offsets.push_back(std::ssize(text));
  }
};

Sample TakeSample(const uint8_t* bytes, std::span<const int64_t> offsets) {
  Sample sample;
  const int64_t total = offsets.back() - offsets.front();
  if (total <= kSampleBytes) {
    for (size_t i = 1; i < offsets.size(); ++i) sample.Add(bytes, offsets[i - 1], offsets[i]);
  } else {
    // Steps of the golden ratio spread evenly however many are taken, and follow no period in the
    // data. Each takes about a piece's worth of text, so that strings are weighed by their size.
    for (double step = 0.5; std::ssize(sample.text) < kSampleBytes;) {
      int64_t at = offsets.front() + static_cast<int64_t>(step * static_cast<double>(total - 1));
      auto end = std::ranges::upper_bound(offsets, at);
      at -= (at - end[-1]) % kPieceBytes;
      for (const int64_t stop = at + kPieceBytes / 2; at < stop && at < offsets.back();) {
        if (*end == at) end = std::upper_bound(end, offsets.end(), at);
        const int64_t next = std::min(*end, at + kPieceBytes);
        sample.Add(bytes, at, next);
        at = next;
      }
      step += 0.6180339887498949;
      if (step >= 1) step -= 1;
    }
  }
  return sample;
}

/// Adds up the gain of each distinct symbol.
class Candidates {
 public:
  explicit Candidates(size_t most) : slots_(std::bit_ceil(2 * most + 1)) { entries_.reserve(most); }

  void Add(Symbol symbol, int64_t uses) {
    size_t at = (symbol.text + symbol.size) * 0x9E3779B97F4A7C15 >> 40;
    for (;; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) {
        entries_.push_back({symbol});
        slot = static_cast<uint32_t>(entries_.size());
      }
      Entry& entry = entries_[slot - 1];
      if (entry.symbol != symbol) continue;
      // A single byte counts like the longest symbol, as each one left out costs an escape.
      entry.gain += uses * (symbol.size == 1 ? kLongestSymbol : symbol.size);
      return;
    }
  }

  /// The symbols, best first. Nearly all gains are small, so a counting sort does most of the work.
  std::vector<Symbol> Ranked() const {
    const auto rank = [](const Entry& entry) { return kTopGain - std::min(entry.gain, kTopGain); };
    std::vector<uint32_t> starts(kTopGain + 2);
    for (const Entry& entry : entries_) ++starts[rank(entry) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Entry> ranked(entries_.size());
    for (const Entry& entry : entries_) ranked[starts[rank(entry)]++] = entry;
    std::ranges::stable_sort(std::span(ranked).first(starts[0]), std::greater{}, &Entry::gain);
    std::vector<Symbol> symbols(ranked.size());
    std::ranges::transform(ranked, symbols.begin(), &Entry::symbol);
    return symbols;
  }

 private:
  static constexpr int64_t kTopGain = 1023;

  struct Entry {
    Symbol symbol;
    int64_t gain = 0;
  };

  std::vector<Entry> entries_;
  /// An open hash table of places in `entries_`, counted from 1.
  std::vector<uint32_t> slots_;
};

/// The sample as some table encodes it.
struct Encoded {
  Encoded(const FsstEncoder& encoder, const Sample& sample)
      : codes(FsstEncoder::MaxEncodedSize(sample.offsets.back())), offsets(sample.offsets.size()) {
    encoder.Encode(sample.text.data(), sample.offsets.data(), sample.count(), codes.data(),
                   &offsets[1]);
  }

  std::vector<uint8_t> codes;
  std::vector<int64_t> offsets;
};

/// Counts tokens, which are the codes of a table and then the 256 plain bytes, and their pairs.
class Census {
 public:
  /// Returns the symbols that the next table should have, from every `stride`-th piece. With
  /// `grow`, they include joined neighbours, and the first byte of each symbol as another way on.
  std::vector<Symbol> Propose(std::span<const Symbol> symbols, const Encoded& sample, size_t stride,
                              bool grow) {
    std::array<Symbol, kTokens> symbol_of;
    std::ranges::copy(symbols, symbol_of.begin());
    for (size_t byte = 0; byte < kPlain; ++byte) symbol_of[kPlain + byte] = {byte, 1};
    for (size_t token = 0; token < kTokens; ++token) {
      const Symbol& symbol = symbol_of[token];
      first_byte_[token] = grow && symbol.size > 1 ? kPlain + (symbol.text & 0xFF) : kNone;
    }
    uses_.fill(0);
    for (size_t i = 0; i + 1 < sample.offsets.size(); i += stride) {
      Count(&sample.codes[sample.offsets[i]], &sample.codes[sample.offsets[i + 1]], grow);
    }

    Candidates candidates(kTokens + repeated_count_);
    for (size_t token = 0; token < kTokens; ++token) {
      if (uses_[token] > 0 && token != kNone) candidates.Add(symbol_of[token], uses_[token]);
    }
    for (const uint32_t pair : std::span(repeated_).first(std::exchange(repeated_count_, 0))) {
      const Symbol left = symbol_of[pair / kTokens];
      const Symbol right = symbol_of[pair % kTokens];
      if (left.size == 0 || right.size == 0 || left.size == kLongestSymbol) continue;
      candidates.Add({left.text | right.text << 8 * left.size,
                      std::min(left.size + right.size, kLongestSymbol)},
                     pair_uses_[pair]);
    }
    if (grow) std::ranges::fill(pair_uses_, 0);
    return candidates.Ranked();
  }

 private:
  static constexpr size_t kPlain = 256;
  static constexpr size_t kTokens = 512;
  /// A token that stands for nothing. Counting it too spares branches that text makes
  /// unpredictable.
  static constexpr size_t kNone = kEscape;
  /// A rarer pair is chance, and would only slow the ranking.
  static constexpr int kLeastUses = 3;
  static constexpr int64_t kMostTokens = kSampleBytes + 2 * kPieceBytes;
  static_assert(kMostTokens <= UINT16_MAX);

  void Count(const uint8_t* codes, const uint8_t* end, bool pairs) {
    size_t repeated = repeated_count_;
    for (size_t previous = kNone; codes < end;) {
      const bool escaped = *codes == kEscape;
      const size_t token = codes[escaped ? 1 : 0] + (escaped ? kPlain : 0);
      codes += escaped ? 2 : 1;
      for (const size_t next : {token, size_t{first_byte_[token]}}) {
        ++uses_[next];
        if (!pairs) continue;
        const size_t pair = previous * kTokens + next;
        repeated_[repeated] = static_cast<uint32_t>(pair);
        repeated += ++pair_uses_[pair] == kLeastUses ? 1 : 0;
      }
      previous = token;
    }
    repeated_count_ = repeated;
  }

  /// For each token, the token of its first byte if that is to be counted too, or else `kNone`.
  std::array<uint16_t, kTokens> first_byte_{};
  std::array<int32_t, kTokens> uses_{};
  std::vector<uint16_t> pair_uses_ = std::vector<uint16_t>(kTokens * kTokens);
  /// The first `repeated_count_` are the pairs that have reached `kLeastUses`.
  std::vector<uint32_t> repeated_ = std::vector<uint32_t>(2 * kMostTokens / kLeastUses + 1);
  size_t repeated_count_ = 0;
};

}  // namespace

FsstEncoder FsstEncoder::Train(const uint8_t* bytes, const int64_t* offsets, int64_t count) {
  const auto matcher = std::make_shared<Matcher>();
  FsstEncoder encoder;
  encoder.matcher_ = matcher;
  if (count == 0 || offsets[0] == offsets[count]) return encoder;

  const Sample sample = TakeSample(bytes, {offsets, offsets + count + 1});
  Census census;
  const auto improve = [&](size_t stride, bool grow) {
    matcher->Assign(census.Propose(matcher->symbols(), Encoded(encoder, sample), stride, grow));
    encoder.wide_ = fsst::WideEncoder::Make(matcher->symbols());
  };
  encoder.wide_ = fsst::WideEncoder::Make({});
  // Early tables only need the commonest pairs, so they see only part of the sample.
  for (const size_t stride : {7, 5, 3, 2, 1}) improve(stride, /*grow=*/true);
  improve(1, /*grow=*/false);
  encoder.ratio_ = static_cast<double>(Encoded(encoder, sample).offsets.back()) /
                   static_cast<double>(sample.offsets.back());
  return encoder;
}

}  // namespace pennon::codec
