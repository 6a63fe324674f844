#include "codec/compare.h"

#include <cmath>
#include <limits>

#include "codec/harness.h"
#include "codec/levels.h"

namespace pennon::codec {
namespace {

/// Checks a mask for each order, and that the bits after the last value are clear.
template <typename T, typename Mask>
void ExpectOrders(const std::vector<T>& values, const T& constant, const Mask& make) {
  for (const Order order : {Order::kLess, Order::kEqual, Order::kGreater}) {
    std::vector<uint64_t> mask(MaskWords(std::ssize(values)), ~uint64_t{0});
    make(order, mask.data());
    for (size_t i = 0; i < 64 * mask.size(); ++i) {
      const bool expected =
          i < values.size() && order == (values[i] < constant    ? Order::kLess
                                         : values[i] == constant ? Order::kEqual
                                                                 : Order::kGreater);
      ASSERT_EQ(BitAt(mask.data(), static_cast<int64_t>(i)), expected)
          << "value " << i << ", beside " << testing::PrintToString(constant);
    }
  }
}

template <typename T>
void CheckNumbers(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> edges = {Limits::lowest(),   Limits::max(),    0, 1,
                          static_cast<T>(-1), Limits::max() / 2};
  if constexpr (std::is_floating_point_v<T>) {
    edges.insert(edges.end(),
                 {-T{0}, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  }
  for (const int64_t count : {0, 5, 64, 150}) {
    std::vector<T> values(count);
    for (T& value : values) value = edges[random() % edges.size()];
    for (const T constant : edges) {
      if (std::isnan(constant)) continue;
      ExpectOrders(values, constant, [&](Order order, uint64_t* mask) {
        MaskNumbers(values.data(), count, order, constant, mask);
      });
    }
  }
}

PENNON_SIMD_SUITE(Compare);

TEST_P(Compare, OrdersNumbersOfEachType) {
  [&]<typename... T>(T...) { (CheckNumbers<T>(random_), ...); }(int8_t{}, int16_t{}, int32_t{},
                                                                int64_t{}, uint8_t{}, uint16_t{},
                                                                uint32_t{}, uint64_t{}, 0.F, 0.);
}

TEST_P(Compare, OrdersStringsByUnsignedBytes) {
  // They share prefixes, and have zeros where a shorter one ends.
  std::vector<std::string> words(150);
  for (std::string& word : words) {
    word.assign(Below(10), 'a');
    for (int64_t left = Below(3); left > 0; --left) word += "\0a\xff"[Below(3)];
  }
  const Strings strings(words, 3);
  const std::vector<int32_t> narrow(strings.offsets.begin(), strings.offsets.end());
  const char* bytes = AsText(strings.bytes).data();
  for (const std::string& constant : words) {
    ExpectOrders(words, constant, [&](Order order, uint64_t* mask) {
      MaskStrings(bytes, strings.offsets.data(), strings.count, order, constant, mask);
    });
    ExpectOrders(words, constant, [&](Order order, uint64_t* mask) {
      MaskStrings(bytes, narrow.data(), strings.count, order, constant, mask);
    });
  }
}

}  // namespace
}  // namespace pennon::codec
