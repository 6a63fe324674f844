#include "codec/booleans.h"

#include "codec/harness.h"

namespace pennon::codec {
namespace {

PENNON_SIMD_SUITE(Booleans);

TEST_P(Booleans, BitsBecomeBytesFromAnyOffset) {
  for (int64_t count = 0; count < 200; ++count) {
    for (int64_t offset = 0; offset < 18; ++offset) {
      const Buffer bitmap = RandomBytes(CeilDiv(offset + count, 8));
      Buffer expected(count);
      for (int64_t i = 0; i < count; ++i) expected[i] = BitAt(bitmap.data(), offset + i);
      Buffer bytes = RandomBytes(count);
      BitsToBytes(bitmap.data(), offset, count, bytes.data());
      ASSERT_EQ(bytes, expected) << count << " from " << offset;
    }
  }
}

TEST_P(Booleans, AnyByteButZeroSetsItsBit) {
  for (int64_t count = 0; count < 300; ++count) {
    Buffer bytes = RandomBytes(count);
    Buffer expected(CeilDiv(count, 8));
    for (int64_t i = 0; i < count; ++i) {
      if (Below(2) == 0) bytes[i] = 0;
      if (bytes[i] != 0) expected[i / 8] |= 1 << i % 8;
    }
    Buffer bitmap = RandomBytes(std::ssize(expected));
    BytesToBits(bytes.data(), count, bitmap.data());
    ASSERT_EQ(bitmap, expected) << count;
  }
}

}  // namespace
}  // namespace pennon::codec
