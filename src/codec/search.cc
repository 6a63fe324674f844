#include "codec/search.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "codec/simd.h"

namespace pennon::codec {
namespace {

constexpr size_t kPlacesAtOnce = 64;
/// A longer part could be compared in vain at every place, where `memmem` stays linear.
constexpr size_t kLongestFiltered = 32;

/// Compares `part` only at the places that have its first and its last byte. There must be at least
/// `kPlacesAtOnce` places.
size_t FindFiltered(std::string_view text, std::string_view part) {
  return Dispatch([=](auto isa) PENNON_KERNEL {
    const size_t last_round = text.size() - part.size() + 1 - kPlacesAtOnce;
    const char front = part.front();
    const char back = part.back();
    for (size_t at = 0;; at = std::min(at + kPlacesAtOnce, last_round)) {
      const char* fronts = text.data() + at;
      const char* backs = fronts + part.size() - 1;
      std::array<uint8_t, kPlacesAtOnce> flags;
      for (size_t i = 0; i < kPlacesAtOnce; ++i)
        flags[i] = (fronts[i] == front) & (backs[i] == back);
      for (uint64_t left = isa.GatherBits(flags.data()); left != 0; left &= left - 1) {
        const size_t place = std::countr_zero(left);
        if (std::equal(part.begin(), part.end(), fronts + place, std::equal_to()))
          return at + place;
      }
      if (at == last_round) return std::string_view::npos;
    }
  });
}

}  // namespace

size_t Find(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (text.size() < part.size()) return std::string_view::npos;
  if (part.size() <= kLongestFiltered && text.size() - part.size() + 1 >= kPlacesAtOnce) {
    return FindFiltered(text, part);
  }
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

}  // namespace pennon::codec
