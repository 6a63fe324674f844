#include "job/ops/merge/pairs.h"

#include <array>
#include <bit>
#include <numeric>

namespace pennon::job {

// A radix sort that skips the bits in which no keys differ, which for addresses are most.
void SortByKey(Pairs& pairs, uint64_t mask) {
  constexpr uint64_t kDigit = (1 << 11) - 1;
  if (std::ranges::is_sorted(pairs, {}, [mask](const Pair& pair) { return pair.key & mask; }))
    return;
  uint64_t differing = 0;
  for (const Pair& pair : pairs) differing |= (pair.key ^ pairs[0].key) & mask;
  Pairs sorted(pairs.size());
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    const uint64_t digit = (mask >> shift) & kDigit;
    std::array<int64_t, kDigit + 1> places{};
    for (const Pair& pair : pairs) ++places[(pair.key >> shift) & digit];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), int64_t{0});
    for (const Pair& pair : pairs) sorted[places[(pair.key >> shift) & digit]++] = pair;
    std::swap(pairs, sorted);
    differing &= ~(kDigit << shift);
  }
}

}  // namespace pennon::job
