#include "codec/simd.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace pennon::codec {
namespace {

Simd BestOfProcessor() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")) {
    const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512vbmi") &&
                      __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni");
    return wide ? Simd::kAvx512 : Simd::kAvx2;
  }
#endif
  return Simd::kPortable;
}

}  // namespace

Simd DetectSimd() {
  const char* setting = std::getenv("PENNON_SIMD");
  const std::string_view ceiling = setting != nullptr ? setting : "";
  if (ceiling == "portable") return Simd::kPortable;
  return std::min(BestOfProcessor(), ceiling == "avx2" ? Simd::kAvx2 : Simd::kAvx512);
}

}  // namespace pennon::codec
