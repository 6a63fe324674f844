#include "codec/simd.h"

#include <cstdlib>
#include <string_view>

namespace pennon::codec {

Simd DetectSimd() {
  const char* wanted = std::getenv("PENNON_SIMD");
  if (wanted != nullptr && std::string_view(wanted) == "portable") return Simd::kPortable;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt")) {
    return Simd::kAvx2;
  }
#endif
  return Simd::kPortable;
}

}  // namespace pennon::codec
