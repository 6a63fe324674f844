// Compiles a kernel once for each instruction set, and picks one at run time.
//
// A kernel is one generic body. Plain loops are left to the compiler's vectorizer; the few steps
// that it cannot find are members of `Portable`, `Avx2` and `Avx512`.
#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <array>
#include <atomic>
#include <cstdint>

#include "base/bytes.h"

/// Marks a kernel and its helpers. Only code inlined into `Dispatch` gets the wider instructions.
#define PENNON_KERNEL __attribute__((always_inline))

namespace pennon::codec {

/// AVX-512 counts from Ice Lake and Zen 4 on: earlier processors slow their clocks for it.
enum class Simd : uint8_t { kPortable, kAvx2, kAvx512 };

/// The best level that the processor has. `PENNON_SIMD=portable` or `avx2` sets a ceiling.
Simd DetectSimd();

/// The level in use. Tests may store any level up to `DetectSimd()`.
inline std::atomic<Simd>& ActiveSimd() {
  static std::atomic<Simd> level{DetectSimd()};
  return level;
}

/// A table small enough to be looked up in registers.
using SmallTable = std::array<uint32_t, 32>;

/// What every processor has: on x86-64 and ARM, vectors of 16 bytes.
struct Portable {
  using Words [[gnu::vector_size(16)]] = uint64_t;

  /// One bit for each of 64 bytes that are 0 or 1.
  static uint64_t GatherBits(const uint8_t* flags) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < 64; i += 8) {
      // The product collects the low bit of every byte in its top byte.
      bits |= (Load<uint64_t>(flags + i) * 0x0102040810204080 >> 56) << i;
    }
    return bits;
  }

  /// The inverse of `GatherBits`.
  static void SpreadBits(uint64_t bits, uint8_t* flags) {
    constexpr uint64_t kOnes = 0x0101010101010101;
    for (int64_t i = 0; i < 64; i += 8) {
      const uint64_t own_bit = (bits >> i & 0xFF) * kOnes & 0x8040201008040201;
      Store(flags + i, (own_bit + 0x7F * kOnes) >> 7 & kOnes);
    }
  }

  /// The `bits` that `keep` selects, moved to the low end.
  static uint64_t ExtractBits(uint64_t bits, uint64_t keep) {
    if (keep == ~uint64_t{0}) return bits;
    uint64_t packed = 0;
    for (int next = 0; keep != 0; keep &= keep - 1, ++next) {
      packed |= (bits >> std::countr_zero(keep) & 1) << next;
    }
    return packed;
  }

  /// The entries at 64 indices, of which only the low five bits count.
  static void LookUp(const SmallTable& table, const uint32_t* indices, uint32_t* entries) {
    for (int64_t i = 0; i < 64; ++i) entries[i] = table[indices[i] % table.size()];
  }
};

#if defined(__x86_64__)
#define PENNON_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define PENNON_AVX512 \
  __attribute__((     \
      target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,gfni")))

/// The same steps as `Portable`.
struct Avx2 {
  using Words [[gnu::vector_size(32)]] = uint64_t;

  PENNON_AVX2 static uint64_t GatherBits(const uint8_t* flags) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < 64; i += 32) {
      const __m256i half = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(flags + i));
      bits |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(_mm256_slli_epi64(half, 7)))}
              << i;
    }
    return bits;
  }

  PENNON_AVX2 static void SpreadBits(uint64_t bits, uint8_t* flags) {
    constexpr int64_t kOnes = 0x0101010101010101;
    const __m256i own_byte = _mm256_setr_epi64x(0, kOnes, 2 * kOnes, 3 * kOnes);
    const __m256i own_bit = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
    for (int64_t i = 0; i < 64; i += 32) {
      const __m256i half = _mm256_set1_epi32(static_cast<int32_t>(bits >> i));
      const __m256i picked = _mm256_and_si256(_mm256_shuffle_epi8(half, own_byte), own_bit);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(flags + i),
                          _mm256_min_epu8(picked, _mm256_set1_epi8(1)));
    }
  }

  PENNON_AVX2 static uint64_t ExtractBits(uint64_t bits, uint64_t keep) {
    return _pext_u64(bits, keep);
  }

  PENNON_AVX2 static void LookUp(const SmallTable& table, const uint32_t* indices,
                                 uint32_t* entries) {
    const auto* quarters = reinterpret_cast<const float*>(table.data());
    for (int64_t i = 0; i < 64; i += 8) {
      const __m256i index = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(indices + i));
      __m256 found[4];
      for (int64_t j = 0; j < 4; ++j) {
        found[j] = _mm256_permutevar8x32_ps(_mm256_loadu_ps(quarters + 8 * j), index);
      }
      // A blend looks at the sign bit.
      const __m256 odd = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28));
      const __m256 upper = _mm256_castsi256_ps(_mm256_slli_epi32(index, 27));
      _mm256_storeu_ps(reinterpret_cast<float*>(entries + i),
                       _mm256_blendv_ps(_mm256_blendv_ps(found[0], found[1], odd),
                                        _mm256_blendv_ps(found[2], found[3], odd), upper));
    }
  }
};

struct Avx512 : Avx2 {
  using Words [[gnu::vector_size(64)]] = uint64_t;

  PENNON_AVX512 static uint64_t GatherBits(const uint8_t* flags) {
    const __m512i all = _mm512_loadu_si512(flags);
    return _mm512_test_epi8_mask(all, all);
  }

  PENNON_AVX512 static void SpreadBits(uint64_t bits, uint8_t* flags) {
    _mm512_storeu_si512(flags, _mm512_maskz_set1_epi8(bits, 1));
  }

  PENNON_AVX512 static void LookUp(const SmallTable& table, const uint32_t* indices,
                                   uint32_t* entries) {
    const __m512i low = _mm512_loadu_si512(table.data());
    const __m512i high = _mm512_loadu_si512(table.data() + 16);
    for (int64_t i = 0; i < 64; i += 16) {
      _mm512_storeu_si512(entries + i,
                          _mm512_permutex2var_epi32(low, _mm512_loadu_si512(indices + i), high));
    }
  }

  /// The entries at 64 indices. `upper` marks the indices from 128 on.
  PENNON_AVX512 static __m512i LookUpBytes(const std::array<uint8_t, 256>& table, __m512i indices,
                                           uint64_t upper) {
    const uint8_t* at = table.data();
    return _mm512_mask_blend_epi8(
        upper,
        _mm512_permutex2var_epi8(_mm512_loadu_si512(at), indices, _mm512_loadu_si512(at + 64)),
        _mm512_permutex2var_epi8(_mm512_loadu_si512(at + 128), indices,
                                 _mm512_loadu_si512(at + 192)));
  }
};

template <typename Kernel>
PENNON_AVX2 __attribute__((flatten)) auto RunWithAvx2(Kernel kernel) {
  return kernel(Avx2{});
}

template <typename Kernel>
PENNON_AVX512 __attribute__((flatten)) auto RunWithAvx512(Kernel kernel) {
  return kernel(Avx512{});
}
#endif

/// Returns `kernel(isa)` for the level in use. The kernel should capture by value: a store through
/// a byte pointer could alias anything that it holds by reference.
template <typename Kernel>
auto Dispatch(Kernel kernel) {
#if defined(__x86_64__)
  const Simd level = ActiveSimd().load(std::memory_order_relaxed);
  if (level == Simd::kAvx512) return RunWithAvx512(kernel);
  if (level == Simd::kAvx2) return RunWithAvx2(kernel);
#endif
  return kernel(Portable{});
}

/// Returns `kernel(isa, T{})`, where T is the unsigned integer of 1, 2, 4 or 8 bytes.
template <typename Kernel>
auto Dispatch(int value_bytes, Kernel kernel) {
  switch (value_bytes) {
    case 1:
      return Dispatch([=](auto isa) PENNON_KERNEL { return kernel(isa, uint8_t{}); });
    case 2:
      return Dispatch([=](auto isa) PENNON_KERNEL { return kernel(isa, uint16_t{}); });
    case 4:
      return Dispatch([=](auto isa) PENNON_KERNEL { return kernel(isa, uint32_t{}); });
    default:
      return Dispatch([=](auto isa) PENNON_KERNEL { return kernel(isa, uint64_t{}); });
  }
}

}  // namespace pennon::codec
