#include "codec/compare.h"

#include <algorithm>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

constexpr int64_t kWordBytes = sizeof(uint64_t);

/// Calls `use` with a function that says whether two values are in that order.
template <typename Use>
void WithRelation(Order order, Use use) {
  switch (order) {
    case Order::kLess:
      return use([](auto a, auto b) PENNON_KERNEL { return a < b; });
    case Order::kEqual:
      return use([](auto a, auto b) PENNON_KERNEL { return a == b; });
    case Order::kGreater:
      return use([](auto a, auto b) PENNON_KERNEL { return !(a <= b); });
  }
}

template <typename Test>
void MaskWhere(int64_t count, Test test, uint64_t* mask) {
  Dispatch([=](auto isa) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      mask[first / 64] =
          BitsWhere(isa, size, [=](int64_t i) PENNON_KERNEL { return test(first + i); });
    });
  });
}

/// The first seven bytes, and then the size up to eight. It orders strings as their bytes do,
/// unless both are longer than seven and agree in those.
PENNON_KERNEL inline uint64_t SortKey(uint64_t first_word, int64_t size) {
  const uint64_t dropped = UINT64_MAX >> 8 * std::min(size, kWordBytes - 1);
  return (__builtin_bswap64(first_word) & ~dropped) |
         static_cast<uint64_t>(std::min(size, kWordBytes));
}

}  // namespace

template <typename T>
void MaskNumbers(const T* values, int64_t count, Order order, T constant, uint64_t* mask) {
  WithRelation(order, [=](auto holds) {
    MaskWhere(count, [=](int64_t i) PENNON_KERNEL { return holds(values[i], constant); }, mask);
  });
}

template <typename Offset>
void MaskStrings(const char* bytes, const Offset* offsets, int64_t count, Order order,
                 std::string_view constant, uint64_t* mask) {
  uint64_t word = 0;
  constant.copy(reinterpret_cast<char*>(&word), kWordBytes);
  const uint64_t bound = SortKey(word, std::ssize(constant));
  const bool is_long = std::ssize(constant) >= kWordBytes;
  const int64_t last_word = offsets[count] - kWordBytes;
  WithRelation(order, [=](auto holds) {
    const auto test = [=](int64_t i) PENNON_KERNEL {
      const std::string_view text(bytes + offsets[i], bytes + offsets[i + 1]);
      if (offsets[i] > last_word) return holds(text, constant);
      const uint64_t key = SortKey(Load<uint64_t>(text.data()), std::ssize(text));
      return is_long && key == bound ? holds(text, constant) : holds(key, bound);
    };
    // Without the two rare cases, the loop has no branch.
    const auto test_key = [=](int64_t i) PENNON_KERNEL {
      return holds(SortKey(Load<uint64_t>(bytes + offsets[i]), offsets[i + 1] - offsets[i]), bound);
    };
    const int64_t loadable = std::upper_bound(offsets, offsets + count, last_word) - offsets;
    const int64_t quick = is_long ? 0 : loadable / 64 * 64;
    MaskWhere(quick, test_key, mask);
    MaskWhere(
        count - quick, [=](int64_t i) PENNON_KERNEL { return test(quick + i); }, mask + quick / 64);
  });
}

template void MaskNumbers(const int8_t*, int64_t, Order, int8_t, uint64_t*);
template void MaskNumbers(const int16_t*, int64_t, Order, int16_t, uint64_t*);
template void MaskNumbers(const int32_t*, int64_t, Order, int32_t, uint64_t*);
template void MaskNumbers(const int64_t*, int64_t, Order, int64_t, uint64_t*);
template void MaskNumbers(const uint8_t*, int64_t, Order, uint8_t, uint64_t*);
template void MaskNumbers(const uint16_t*, int64_t, Order, uint16_t, uint64_t*);
template void MaskNumbers(const uint32_t*, int64_t, Order, uint32_t, uint64_t*);
template void MaskNumbers(const uint64_t*, int64_t, Order, uint64_t, uint64_t*);
template void MaskNumbers(const float*, int64_t, Order, float, uint64_t*);
template void MaskNumbers(const double*, int64_t, Order, double, uint64_t*);
template void MaskStrings(const char*, const int32_t*, int64_t, Order, std::string_view, uint64_t*);
template void MaskStrings(const char*, const int64_t*, int64_t, Order, std::string_view, uint64_t*);

}  // namespace pennon::codec
