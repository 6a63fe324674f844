// Grows a symbol table as Boncz, Neumann and Leis describe in "FSST: Fast Random Access String
// Compression": encode a sample, count the symbols used and the pairs of neighbours, and make the
// next table from those that cover the most text.
#include <algorithm>
#include <utility>

#include "codec/bit_words.h"
#include "codec/fsst.h"
#include "codec/fsst_matcher.h"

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
  std::vector<uint8_t> text;  // Padded, so that a word can be loaded anywhere.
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
  sample.text.resize(sample.text.size() + kLongestSymbol);
  return sample;
}

/// Adds up the gain of each distinct symbol.
class Candidates {
 public:
  void Add(Symbol symbol, int64_t uses) {
    // A single byte counts like the longest symbol, as each one left out costs an escape.
    const int64_t gain = uses * (symbol.size == 1 ? kLongestSymbol : symbol.size);
    entries_.push_back({symbol, gain});
  }

  /// The symbols, best first.
  std::vector<Symbol> Ranked() && {
    std::ranges::sort(entries_, {}, [](const Entry& entry) {
      return std::pair(entry.symbol.text, entry.symbol.size);
    });
    std::vector<Entry> merged;
    for (const Entry& entry : entries_) {
      if (merged.empty() || merged.back().symbol != entry.symbol) merged.push_back({entry.symbol});
      merged.back().gain += entry.gain;
    }
    std::ranges::stable_sort(merged, std::greater{}, &Entry::gain);
    std::vector<Symbol> symbols(merged.size());
    std::ranges::transform(merged, symbols.begin(), &Entry::symbol);
    return symbols;
  }

 private:
  struct Entry {
    Symbol symbol;
    int64_t gain = 0;
  };
  std::vector<Entry> entries_;
};

/// Counts tokens, which are the codes of a table and then the 256 plain bytes, and their pairs.
class Census {
 public:
  /// Returns the symbols that the next table should have, from every `stride`-th piece. With
  /// `grow`, they include joined neighbours, and the first byte of each symbol as another way on.
  std::vector<Symbol> Propose(const Matcher& matcher, const Sample& sample, int64_t stride,
                              bool grow) {
    uses_.fill(0);
    for (int64_t i = 0; i < sample.count(); i += stride) {
      Count(matcher, sample.text.data(), sample.offsets[i], sample.offsets[i + 1], grow);
    }
    const auto symbol_of = [&](size_t token) {
      return token < kPlain ? matcher.symbols()[token] : Symbol{token - kPlain, 1};
    };
    Candidates candidates;
    for (size_t token = 0; token < kTokens; ++token) {
      if (uses_[token] > 0) candidates.Add(symbol_of(token), uses_[token]);
    }
    for (const uint32_t pair : repeated_) {
      const Symbol left = symbol_of(pair / kTokens);
      const Symbol right = symbol_of(pair % kTokens);
      if (left.size == kLongestSymbol) continue;
      candidates.Add({left.text | right.text << 8 * left.size,
                      std::min(left.size + right.size, kLongestSymbol)},
                     pair_uses_[pair]);
    }
    repeated_.clear();
    std::ranges::fill(pair_uses_, 0);
    return std::move(candidates).Ranked();
  }

 private:
  static constexpr size_t kPlain = 256;
  static constexpr size_t kTokens = 512;
  /// A rarer pair is chance, and would only slow the ranking.
  static constexpr int kLeastUses = 3;
  static_assert(kSampleBytes + 2 * kPieceBytes <= UINT16_MAX);

  void Count(const Matcher& matcher, const uint8_t* text, int64_t at, int64_t end, bool grow) {
    for (size_t previous = kTokens; at < end;) {
      const uint64_t stops = Repeat<uint8_t>(fsst::kStop) & ~LowBits(8 * (end - at));
      const size_t code = matcher.Find(Load<uint64_t>(text + at) | stops);
      const size_t byte = kPlain + text[at];
      const size_t token = code == kEscape ? byte : code;
      const bool longer = matcher.size(code) > 1;
      ++uses_[token];
      uses_[byte] += longer && grow;
      if (grow && previous != kTokens) {
        CountPair(previous * kTokens + token);
        if (longer) CountPair(previous * kTokens + byte);
      }
      previous = token;
      at += static_cast<int64_t>(matcher.size(code));
    }
  }

  void CountPair(size_t pair) {
    if (++pair_uses_[pair] == kLeastUses) repeated_.push_back(static_cast<uint32_t>(pair));
  }

  std::array<int64_t, kTokens> uses_{};
  std::vector<uint16_t> pair_uses_ = std::vector<uint16_t>(kTokens * kTokens);
  std::vector<uint32_t> repeated_;  // The pairs that reached `kLeastUses`.
};

}  // namespace

FsstEncoder FsstEncoder::Train(const uint8_t* bytes, const int64_t* offsets, int64_t count) {
  const auto matcher = std::make_shared<Matcher>();
  FsstEncoder encoder;
  encoder.matcher_ = matcher;
  if (count == 0 || offsets[0] == offsets[count]) return encoder;

  const Sample sample = TakeSample(bytes, {offsets, offsets + count + 1});
  Census census;
  // Early tables only need the commonest pairs, so they see only part of the sample.
  for (const int64_t stride : {7, 5, 3, 2, 1}) {
    matcher->Assign(census.Propose(*matcher, sample, stride, /*grow=*/true));
  }
  matcher->Assign(census.Propose(*matcher, sample, 1, /*grow=*/false));

  const int64_t size = sample.offsets.back();
  std::vector<uint8_t> codes(MaxEncodedSize(size));
  std::vector<int64_t> ends(sample.count());
  encoder.Encode(sample.text.data(), sample.offsets.data(), sample.count(), codes.data(),
                 ends.data());
  encoder.ratio_ = static_cast<double>(ends.back()) / static_cast<double>(size);
  return encoder;
}

}  // namespace pennon::codec
