// Decodes 64 codes at a time. Each plane gives one byte of all their symbols. Interleaving the
// planes makes eight vectors of eight whole symbols, and each of those is squeezed into one store.
#include "codec/fsst_wide_decoder.h"

#include "codec/fsst_symbols.h"
#include "codec/simd.h"

namespace pennon::codec::fsst {

#if defined(__x86_64__)
namespace {

/// Interleaving works within each quarter of a vector, and puts codes 2v and 2v + 1 of every
/// quarter into vector v. Shuffling the codes like this beforehand leaves the symbols in their
/// order.
constexpr auto kInterleavedOrder = [] {
  std::array<uint8_t, 64> order{};
  for (int i = 0; i < 64; ++i) order[i] = static_cast<uint8_t>(i % 16 / 2 * 8 + i / 16 * 2 + i % 2);
  return order;
}();

/// The symbols of `codes`, eight to a vector. A code that `literals` marks stands for itself.
PENNON_AVX512 inline void LookUpSymbols(const Planes& planes, __m512i codes, uint64_t literals,
                                        __m512i (&symbols)[8]) {
  const __m512i order = _mm512_loadu_si512(kInterleavedOrder.data());
  codes = _mm512_maskz_permutexvar_epi8(UINT64_MAX, order, codes);
  literals = _mm512_movepi8_mask(
      _mm512_maskz_permutexvar_epi8(UINT64_MAX, order, _mm512_movm_epi8(literals)));
  const uint64_t upper = _mm512_movepi8_mask(codes);
  __m512i pairs[8];
  for (int i = 0; i < 4; ++i) {
    __m512i even = Avx512::LookUpBytes(planes.bytes[2 * i], codes, upper);
    if (i == 0) even = _mm512_mask_mov_epi8(even, literals, codes);
    const __m512i odd = Avx512::LookUpBytes(planes.bytes[2 * i + 1], codes, upper);
    pairs[i] = _mm512_unpacklo_epi8(even, odd);
    pairs[4 + i] = _mm512_unpackhi_epi8(even, odd);
  }
  for (int half = 0; half < 8; half += 4) {
    const __m512i* p = pairs + half;
    const __m512i fronts[] = {_mm512_unpacklo_epi16(p[0], p[1]), _mm512_unpackhi_epi16(p[0], p[1])};
    const __m512i backs[] = {_mm512_unpacklo_epi16(p[2], p[3]), _mm512_unpackhi_epi16(p[2], p[3])};
    for (int i = 0; i < 2; ++i) {
      symbols[half + 2 * i] = _mm512_unpacklo_epi32(fronts[i], backs[i]);
      symbols[half + 2 * i + 1] = _mm512_unpackhi_epi32(fronts[i], backs[i]);
    }
  }
}

}  // namespace

PENNON_AVX512 bool DecodeWide(const Planes& planes, const uint8_t* bytes, const int64_t* offsets,
                              int64_t count, uint8_t* out, int64_t start, int64_t* ends) {
  // From a size to a byte with so many bits set.
  const __m512i to_bits = _mm512_set4_epi64(0xFF, 0x7F3F1F0F07030100, 0xFF, 0x7F3F1F0F07030100);
  const int64_t end = offsets[count];
  int64_t string = 0;
  while (offsets[string + 1] == offsets[0]) ends[string++] = start;
  uint64_t escaped = 0;
  for (int64_t first = offsets[0]; first < end; first += 64) {
    const int64_t size = std::min<int64_t>(64, end - first);
    const uint64_t present = _bzhi_u64(UINT64_MAX, size);
    const __m512i codes = _mm512_maskz_loadu_epi8(present, bytes + first);
    const uint64_t escapes =
        _mm512_cmpeq_epi8_mask(codes, _mm512_set1_epi8(static_cast<char>(kEscape)));
    const uint64_t literals = escapes << 1 | std::exchange(escaped, escapes >> 63);
    const uint64_t beyond = _mm512_mask_cmpge_epu8_mask(
        present, codes, _mm512_set1_epi8(static_cast<char>(planes.symbol_count)));
    if ((escapes & literals) != 0 || (beyond & ~(escapes | literals)) != 0) return false;

    __m512i sizes =
        Avx512::LookUpBytes(planes.bytes[Planes::kSizes], codes, _mm512_movepi8_mask(codes));
    sizes = _mm512_mask_mov_epi8(sizes, literals, _mm512_set1_epi8(1));
    // For each vector of symbols, the bytes that are text, and where those go.
    alignas(64) std::array<uint64_t, 8> kept;
    std::array<int64_t, 8> places;
    _mm512_store_si512(kept.data(), _mm512_maskz_shuffle_epi8(present, to_bits, sizes));
    // A block gives about two cache lines of text, and a batch's text does not fit a core's cache.
    for (const int64_t ahead : {1024, 1088}) __builtin_prefetch(out + start + ahead, 1);
    __builtin_prefetch(bytes + first + 1024);
    __m512i symbols[8];
    LookUpSymbols(planes, codes, literals, symbols);
    for (int i = 0; i < 8; ++i) {
      _mm512_storeu_si512(out + start, _mm512_maskz_compress_epi8(kept[i], symbols[i]));
      places[i] = std::exchange(start, start + std::popcount(kept[i]));
    }
    for (; string < count && offsets[string + 1] <= first + size; ++string) {
      const int64_t last = offsets[string + 1] - first - 1;
      if ((escapes >> last & 1) != 0) return false;
      ends[string] = places[last / 8] + std::popcount(kept[last / 8] << (56 - last % 8 * 8));
    }
  }
  return true;
}
#else
bool DecodeWide(const Planes& /*planes*/, const uint8_t* /*bytes*/, const int64_t* /*offsets*/,
                int64_t /*count*/, uint8_t* /*out*/, int64_t /*start*/, int64_t* /*ends*/) {
  return false;
}
#endif

}  // namespace pennon::codec::fsst
