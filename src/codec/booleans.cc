#include "codec/booleans.h"

#include "codec/bit_words.h"

namespace pennon::codec {

void BitsToBytes(const uint8_t* bitmap, int64_t offset, int64_t count, uint8_t* bytes) {
  Dispatch([=](auto isa) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      std::memcpy(bytes + first, FlagsAt(isa, bitmap, offset + first, size).data(), size);
    });
  });
}

void BytesToBits(const uint8_t* bytes, int64_t count, uint8_t* bitmap) {
  Dispatch([=](auto isa) PENNON_KERNEL {
    ForEachBlock(count, [=](int64_t first, int64_t size) PENNON_KERNEL {
      const uint64_t bits = BitsWhere(isa, size, [=](int64_t i) { return bytes[first + i] != 0; });
      std::memcpy(bitmap + first / 8, &bits, CeilDiv(size, 8));
    });
  });
}

}  // namespace pennon::codec
