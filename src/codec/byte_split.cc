#include "codec/byte_split.h"

#include <array>

#include "codec/bit_words.h"

namespace pennon::codec {
namespace {

// Both directions pass through a local block, which the compiler knows to alias nothing. It would
// otherwise need more overlap checks between the streams than it is willing to make.

template <int64_t kWidth>
void Split(const uint8_t* values, int64_t count, uint8_t* streams) {
  Dispatch([=](auto) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      std::array<std::array<uint8_t, 64>, kWidth> block;
      for (int64_t i = 0; i < size; ++i) {
        for (int64_t j = 0; j < kWidth; ++j) block[j][i] = values[(first + i) * kWidth + j];
      }
      for (int64_t j = 0; j < kWidth; ++j) {
        std::memcpy(streams + j * count + first, block[j].data(), size);
      }
    });
  });
}

template <int64_t kWidth>
void Join(const uint8_t* streams, int64_t count, uint8_t* values) {
  Dispatch([=](auto) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      std::array<uint8_t, 64 * kWidth> block;
      for (int64_t i = 0; i < size; ++i) {
        for (int64_t j = 0; j < kWidth; ++j) block[i * kWidth + j] = streams[j * count + first + i];
      }
      std::memcpy(values + first * kWidth, block.data(), size * kWidth);
    });
  });
}

}  // namespace

void SplitBytes(const uint8_t* values, int64_t count, int value_bytes, uint8_t* streams) {
  (value_bytes == 4 ? Split<4> : Split<8>)(values, count, streams);
}

void JoinBytes(const uint8_t* streams, int64_t count, int value_bytes, uint8_t* values) {
  (value_bytes == 4 ? Join<4> : Join<8>)(streams, count, values);
}

}  // namespace pennon::codec
