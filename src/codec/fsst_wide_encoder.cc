// Encodes 64 bytes at a time. It first finds the longest symbol at all 64 positions, with lookups
// in registers. Then it works out which of those positions a walk from symbol to symbol would
// visit, and keeps their codes.
#include "codec/fsst_wide_encoder.h"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <random>

#include "codec/simd.h"

namespace pennon::codec::fsst {

#if defined(__x86_64__)
namespace {

using Plane = WideEncoder::Plane;
using Table = WideEncoder::Table;

constexpr int64_t kWidth = 64;
constexpr int kSmallTable = 128;
constexpr int kLargeTable = 256;
constexpr int kShifts = 128;

constexpr auto kPositions = [] {
  std::array<uint8_t, kWidth> positions{};
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}();

/// The indices that put bytes 0 to 31 of two vectors side by side.
constexpr auto kZipOrder = [] {
  std::array<uint8_t, kWidth> order{};
  for (int i = 0; i < kWidth; ++i) order[i] = static_cast<uint8_t>(i / 2 + i % 2 * kWidth);
  return order;
}();

PENNON_AVX512 inline __m512i Splat(int byte) { return _mm512_set1_epi8(static_cast<char>(byte)); }

/// Only the low six bits of an index count.
PENNON_AVX512 inline __m512i Pick(__m512i from, __m512i indices) {
  return _mm512_maskz_permutexvar_epi8(UINT64_MAX, indices, from);
}

/// The entries at 64 indices into the first `kSize` of a plane. Their higher bits do not count.
template <int kSize>
PENNON_AVX512 inline __m512i LookUp(const Plane& plane, __m512i indices) {
  if (kSize == kLargeTable)
    return Avx512::LookUpBytes(plane, indices, _mm512_movepi8_mask(indices));
  return _mm512_permutex2var_epi8(_mm512_loadu_si512(plane.data()), indices,
                                  _mm512_loadu_si512(plane.data() + kWidth));
}

struct Hashes {
  __m512i shift;
  __m512i slot;
};

/// Sums of the first `kKeyBytes` of `text`, weighted in the field of 256 elements.
template <int kKeyBytes>
PENNON_AVX512 inline Hashes HashesOf(const Table& table, const __m512i* text) {
  Hashes hashes{text[0] ^ _mm512_gf2p8mul_epi8(text[1], Splat(table.factors[0])),
                text[1] ^ _mm512_gf2p8mul_epi8(text[0], Splat(table.factors[1]))};
  if (kKeyBytes == 2) return hashes;
  return {hashes.shift ^ _mm512_gf2p8mul_epi8(text[2], Splat(table.factors[2])),
          hashes.slot ^ _mm512_gf2p8mul_epi8(text[2], Splat(table.factors[3]))};
}

/// Builds a table by "hash and displace": the symbols that share a shift are placed together, the
/// largest groups first, with the first shift that takes them all to free slots.
template <int kKeyBytes>
class TableBuilder {
 public:
  TableBuilder(std::span<const Symbol> symbols, Table& table) : symbols_(symbols), table_(table) {
    for (size_t code = 0; code < symbols.size(); ++code) {
      if (std::min(symbols[code].size, 3) == kKeyBytes) codes_.push_back(code);
    }
  }

  bool Build() {
    constexpr int kTriesForEachSize = 16;
    if (codes_.empty()) return true;
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): it need not be unpredictable.
    for (table_.slots = kSmallTable; table_.slots <= kLargeTable; table_.slots *= 2) {
      for (int i = 0; i < kTriesForEachSize && std::ssize(codes_) <= table_.slots; ++i) {
        for (uint8_t& factor : table_.factors) factor = static_cast<uint8_t>(2 + random() % 254);
        if (PlaceAll()) return true;
      }
    }
    return false;
  }

 private:
  PENNON_AVX512 void Hash(Plane& shifts) {
    std::array<Plane, 3> keys{};
    for (const size_t code : codes_) {
      for (size_t i = 0; i < keys.size(); ++i) keys[i][code] = symbols_[code].text >> 8 * i & 0xFF;
    }
    for (size_t at = 0; at < shifts.size(); at += kWidth) {
      const __m512i text[] = {_mm512_loadu_si512(&keys[0][at]), _mm512_loadu_si512(&keys[1][at]),
                              _mm512_loadu_si512(&keys[2][at])};
      const Hashes hashes = HashesOf<kKeyBytes>(table_, text);
      _mm512_storeu_si512(&shifts[at], hashes.shift & Splat(kShifts - 1));
      _mm512_storeu_si512(&unshifted_[at], hashes.slot);
    }
  }

  bool PlaceAll() {
    Plane group_of;
    Hash(group_of);
    std::array<int, kShifts> members{};
    for (const size_t code : codes_) ++members[group_of[code]];
    std::ranges::sort(codes_, std::greater{}, [&](size_t code) {
      return std::pair(members[group_of[code]], group_of[code]);
    });
    taken_.reset();
    for (std::span<const size_t> left = codes_; !left.empty();) {
      const uint8_t group = group_of[left[0]];
      int shift = 0;
      while (shift < table_.slots && !Place(left.first(members[group]), shift)) ++shift;
      if (shift == table_.slots) return false;
      table_.shifts[group] = static_cast<uint8_t>(shift);
      left = left.subspan(members[group]);
    }
    for (int slot = 0; slot < table_.slots; ++slot) {
      if (!taken_[slot]) Fill(slot, codes_[0]);
    }
    return true;
  }

  bool Place(std::span<const size_t> group, int shift) {
    const auto slot_of = [&](size_t code) {
      return (unshifted_[code] + shift) & (table_.slots - 1);
    };
    auto taken = taken_;
    for (const size_t code : group) {
      if (taken[slot_of(code)]) return false;
      taken.set(slot_of(code));
    }
    taken_ = taken;
    for (const size_t code : group) Fill(slot_of(code), code);
    return true;
  }

  void Fill(int slot, size_t code) {
    const Symbol& symbol = symbols_[code];
    for (int i = 0; i < kLongestSymbol; ++i) table_.texts[i][slot] = symbol.text >> 8 * i & 0xFF;
    table_.sizes[slot] = static_cast<uint8_t>(symbol.size);
    table_.codes[slot] = static_cast<uint8_t>(code);
  }

  const std::span<const Symbol> symbols_;
  Table& table_;
  /// Those of the symbols that belong in this table.
  std::vector<size_t> codes_;
  /// The second hash, by code.
  Plane unshifted_{};
  std::bitset<kLargeTable> taken_;
};

/// Encodes up to `kBytes` of text in several passes, each short enough for the processor to overlap
/// its rounds. Positions count from the stretch's start, and a block is `kWidth` of them.
class Stretch {
 public:
  static constexpr int64_t kBytes = 2048;

  /// Takes `size` bytes from `begin`. `string_ends` are all those that have not been passed.
  void Fill(const uint8_t* bytes, int64_t begin, int64_t size,
            std::span<const int64_t> string_ends) {
    size_ = size;
    ahead_ = bytes + std::min(begin + 2 * kBytes, string_ends.back() - size);
    const int64_t seen = std::min(size + kLongestSymbol, string_ends.back() - begin);
    std::memcpy(text_.data(), bytes + begin, seen);
    std::memset(&text_[seen], 0, kWidth + kLongestSymbol);
    std::memset(&room_[kWidth], kLongestSymbol, size + kWidth);
    // Backwards, since each store also covers what lies before a short string.
    auto end = std::ranges::find_if(string_ends, [&](int64_t at) { return at > begin + seen; });
    while (end != string_ends.begin()) {
      Store(&room_[kWidth + (*--end - begin) - kLongestSymbol], uint64_t{0x0102030405060708});
    }
  }

  PENNON_AVX512 void MatchBytes(const Plane& by_byte) {
    for (int64_t at = 0, size = size_; at < size; at += kWidth) {
      _mm512_store_si512(&codes_[at], LookUp<kLargeTable>(by_byte, _mm512_load_si512(&text_[at])));
    }
    sizes_.fill(1);
  }

  /// Lets the table's symbols take the place of shorter ones.
  template <int kKeyBytes>
  PENNON_AVX512 void Match(const Table& table) {
    if (table.slots == kSmallTable) MatchIn<kKeyBytes, kSmallTable>(table);
    if (table.slots == kLargeTable) MatchIn<kKeyBytes, kLargeTable>(table);
  }

  /// Marks the positions that a walk from symbol to symbol visits. `start` is the same in all its
  /// bytes, and moves on to where the walk enters the next stretch.
  PENNON_AVX512 void Walk(__m512i& start) {
    constexpr int kLevels = 6;
    const __m512i own = _mm512_loadu_si512(kPositions.data());
    for (int64_t first = 0, size = size_; first < size; first += kAbreast * kWidth) {
      // Where 1, 2, 4 and so on steps lead. The last symbol of a block leads to itself.
      __m512i jumps[kLevels + 1][kAbreast];
      __m512i next[kAbreast];
      __m512i reached[kAbreast];
      for (int b = 0; b < kAbreast; ++b) {
        next[b] = _mm512_add_epi8(own, _mm512_load_si512(&sizes_[first + b * kWidth]));
        jumps[0][b] =
            _mm512_mask_mov_epi8(own, _mm512_cmplt_epu8_mask(next[b], Splat(kWidth)), next[b]);
      }
      for (int i = 0; i < kLevels; ++i) {
        for (int b = 0; b < kAbreast; ++b) jumps[i + 1][b] = Pick(jumps[i][b], jumps[i][b]);
      }
      for (int b = 0; b < kAbreast; ++b) {
        reached[b] = start;
        start = Pick(Pick(next[b], jumps[kLevels][b]), start) & Splat(kWidth - 1);
      }
      // Each position searches for the last stop of the walk that does not lie beyond it.
      for (int i = kLevels - 1; i >= 0; --i) {
        for (int b = 0; b < kAbreast; ++b) {
          const __m512i further = Pick(jumps[i][b], reached[b]);
          reached[b] =
              _mm512_mask_mov_epi8(reached[b], _mm512_cmple_epu8_mask(further, own), further);
        }
      }
      for (int b = 0; b < kAbreast; ++b) {
        blocks_[first / kWidth + b].starts = _mm512_cmpeq_epi8_mask(reached[b], own);
      }
    }
  }

  /// Stores the codes at `out + place`, each escape with its byte, and returns where they end.
  PENNON_AVX512 int64_t Emit(uint8_t* out, int64_t place) {
    constexpr uint64_t kEven = 0x5555555555555555;
    const __m512i front = _mm512_loadu_si512(kZipOrder.data());
    const __m512i orders[] = {front, _mm512_add_epi8(front, Splat(kWidth / 2))};
    Block* block = blocks_.data();
    for (int64_t at = 0, size = size_; at < size; at += kWidth, ++block) {
      const __m512i codes = _mm512_load_si512(&codes_[at]);
      const __m512i text = _mm512_load_si512(&text_[at]);
      const uint64_t starts = _bzhi_u64(block->starts, std::min(size - at, kWidth));
      const uint64_t escapes = starts & _mm512_cmpeq_epi8_mask(codes, Splat(kEscape));
      *block = {place, starts, escapes};
      for (int half = 0; half < 2; ++half) {
        const uint64_t kept = _pdep_u64(starts >> half * kWidth / 2, kEven) |
                              _pdep_u64(escapes >> half * kWidth / 2, ~kEven);
        const __m512i zipped = _mm512_permutex2var_epi8(codes, orders[half], text);
        _mm512_storeu_si512(out + place, _mm512_maskz_compress_epi8(kept, zipped));
        place += std::popcount(kept);
      }
    }
    *block = {place, 0, 0};
    return place;
  }

  /// Where the codes for the text before this position end.
  int64_t PlaceOf(uint64_t position) const {
    const auto& [place, starts, escapes] = blocks_[position / kWidth];
    const uint64_t before = (uint64_t{1} << position % kWidth) - 1;
    return place + std::popcount(starts & before) + std::popcount(escapes & before);
  }

 private:
  /// The blocks that are walked together, since each step waits for the last.
  static constexpr int64_t kAbreast = 4;

  struct Block {
    /// Where its first code went.
    int64_t place;
    /// The positions at which a symbol starts, and those among them that are escaped.
    uint64_t starts;
    uint64_t escapes;
  };

  template <int kKeyBytes, int kSlots>
  PENNON_AVX512 void MatchIn(const Table& table) {
    constexpr int kCompared = kKeyBytes == 2 ? 2 : kLongestSymbol;
    for (int64_t at = 0, size = size_; at < size; at += kWidth) {
      __builtin_prefetch(ahead_ + at, 0, 2);
      __m512i text[kLongestSymbol];
      for (int i = 0; i < kCompared; ++i) text[i] = _mm512_loadu_si512(&text_[at + i]);
      const Hashes hashes = HashesOf<kKeyBytes>(table, text);
      const __m512i slots =
          _mm512_add_epi8(hashes.slot, LookUp<kShifts>(table.shifts, hashes.shift));
      const __m512i sizes = kKeyBytes == 2 ? Splat(2) : LookUp<kSlots>(table.sizes, slots);
      __m512i faults = _mm512_subs_epu8(sizes, _mm512_load_si512(&room_[kWidth + at]));
      for (int i = 0; i < kCompared; ++i) {
        const __m512i differs = LookUp<kSlots>(table.texts[i], slots) ^ text[i];
        faults |=
            i < kKeyBytes ? differs : _mm512_min_epu8(differs, _mm512_subs_epu8(sizes, Splat(i)));
      }
      const __mmask64 found = _mm512_testn_epi8_mask(faults, faults);
      _mm512_mask_storeu_epi8(&codes_[at], found, LookUp<kSlots>(table.codes, slots));
      _mm512_mask_storeu_epi8(&sizes_[at], found, sizes);
    }
  }

  alignas(kWidth) std::array<uint8_t, kBytes + 2 * kWidth> text_;
  /// From `kWidth` on: for each position, the bytes up to the end of its string, but at most 8.
  alignas(kWidth) std::array<uint8_t, kBytes + 2 * kWidth> room_;
  /// Of the longest symbol at each position.
  alignas(kWidth) std::array<uint8_t, kBytes> codes_;
  alignas(kWidth) std::array<uint8_t, kBytes> sizes_;
  std::array<Block, kBytes / kWidth + 1> blocks_;
  int64_t size_;
  /// Later text, which is fetched from memory meanwhile.
  const uint8_t* ahead_;
};

PENNON_AVX512 __attribute__((flatten)) void EncodeStrings(const Plane& by_byte, const Table& pairs,
                                                          const Table& longer, const uint8_t* bytes,
                                                          std::span<const int64_t> offsets,
                                                          uint8_t* out, int64_t* ends) {
  Stretch stretch;
  std::span<const int64_t> pending = offsets.subspan(1);
  __m512i start = _mm512_setzero_si512();
  int64_t place = 0;
  for (int64_t begin = offsets.front(); !pending.empty(); begin += Stretch::kBytes) {
    const int64_t size = std::min(Stretch::kBytes, pending.back() - begin);
    stretch.Fill(bytes, begin, size, pending);
    stretch.MatchBytes(by_byte);
    stretch.Match<2>(pairs);
    stretch.Match<3>(longer);
    stretch.Walk(start);
    place = stretch.Emit(out, place);
    for (; !pending.empty() && pending[0] <= begin + size; pending = pending.subspan(1)) {
      *ends++ = stretch.PlaceOf(pending[0] - begin);
    }
  }
}

}  // namespace

std::shared_ptr<const WideEncoder> WideEncoder::Make(std::span<const Symbol> symbols) {
  if (ActiveSimd() != Simd::kAvx512) return nullptr;
  auto encoder = std::make_shared<WideEncoder>();
  encoder->by_byte_.fill(kEscape);
  for (size_t code = 0; code < symbols.size(); ++code) {
    if (symbols[code].size == 1) encoder->by_byte_[symbols[code].text] = static_cast<uint8_t>(code);
  }
  const bool built = TableBuilder<2>(symbols, encoder->pairs_).Build() &&
                     TableBuilder<3>(symbols, encoder->longer_).Build();
  return built ? encoder : nullptr;
}

void WideEncoder::Encode(const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
                         int64_t* ends) const {
  if (offsets[count] == offsets[0]) {
    std::fill_n(ends, count, 0);
  } else {
    EncodeStrings(by_byte_, pairs_, longer_, bytes, {offsets, offsets + count + 1}, out, ends);
  }
}
#else
std::shared_ptr<const WideEncoder> WideEncoder::Make(std::span<const Symbol> /*symbols*/) {
  return nullptr;
}

void WideEncoder::Encode(const uint8_t* /*bytes*/, const int64_t* /*offsets*/, int64_t /*count*/,
                         uint8_t* /*out*/, int64_t* /*ends*/) const {}
#endif

}  // namespace pennon::codec::fsst
