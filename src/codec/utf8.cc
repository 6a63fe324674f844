#include "codec/utf8.h"

#include <algorithm>
#include <array>
#include <utility>

#include "codec/simd.h"

namespace pennon::codec {
namespace {

/// How far back the lead byte of a character can lie.
constexpr int64_t kContext = 3;
/// Text is skipped in blocks of this size while it is ASCII.
constexpr int64_t kBytesAtOnce = 512;

constexpr bool IsContinuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }

PENNON_KERNEL inline bool IsAscii(const uint8_t* text, int64_t size) {
  uint8_t used = 0;
  for (int64_t i = 0; i < size; ++i) used |= text[i];
  return used < 0x80;
}

/// Whether each of `size` bytes may follow the `kContext` before it, which must be readable. That
/// is all there is to UTF-8, and unlike a state machine it has no dependency from byte to byte.
PENNON_KERNEL inline bool FitsContext(const uint8_t* text, int64_t size) {
  uint8_t wrong = 0;
  for (int64_t i = 0; i < size; ++i) {
    const uint8_t byte = text[i];
    const uint8_t last = text[i - 1];
    const bool continues = (last >= 0xC0) | (text[i - 2] >= 0xE0) | (text[i - 3] >= 0xF0);
    const bool overlong = ((byte & 0xFE) == 0xC0) | ((last == 0xE0) & (byte < 0xA0)) |
                          ((last == 0xF0) & (byte < 0x90));
    const bool surrogate = (last == 0xED) & (byte >= 0xA0);
    const bool too_large = (byte >= 0xF5) | ((last == 0xF4) & (byte >= 0x90));
    wrong |= (continues != IsContinuation(byte)) | overlong | surrogate | too_large;
  }
  return wrong == 0;
}

/// Checks the first bytes of a text, and that it does not stop inside a character.
bool EdgesAreValid(const uint8_t* text, int64_t size) {
  const int64_t edge = std::min(size, kContext);
  std::array<uint8_t, 2 * kContext> head{};
  std::copy_n(text, edge, head.begin() + kContext);
  std::array<uint8_t, kContext + 1> tail{};
  std::copy_n(text + size - edge, edge, tail.begin() + kContext - edge);
  return FitsContext(&head[kContext], edge) && FitsContext(&tail[kContext], 1);
}

}  // namespace

bool AllAscii(Bytes text) {
  constexpr int64_t kVector = 64;
  const uint8_t* bytes = text.data();
  const int64_t size = std::ssize(text);
  if (size < kVector) return IsAscii(bytes, size);
  return Dispatch([=](auto) PENNON_KERNEL {
    // The last vector overlaps the others, which is quicker than a loop over the odd bytes.
    return IsAscii(bytes, size / kVector * kVector) && IsAscii(bytes + size - kVector, kVector);
  });
}

bool AllValidUtf8(const uint8_t* bytes, const int64_t* offsets, int64_t count) {
  if (count == 0) return true;
  const int64_t begin = offsets[0];
  const int64_t end = offsets[count];
  return Dispatch([=](auto) PENNON_KERNEL {
    bool ascii = true;
    bool follows_ascii = true;
    for (int64_t at = begin; at < end; at += kBytesAtOnce) {
      const int64_t stop = std::min(at + kBytesAtOnce, end);
      const int64_t context = std::max(at - kContext, begin);
      // A fixed size lets the compiler unroll the loop.
      const bool plain = stop - at == kBytesAtOnce ? IsAscii(bytes + at, kBytesAtOnce)
                                                   : IsAscii(bytes + at, stop - at);
      if (std::exchange(follows_ascii, plain) && plain) continue;
      ascii = false;
      const int64_t first = std::min(context + kContext, stop);
      if (!FitsContext(bytes + first, stop - first)) return false;
    }
    if (ascii) return true;
    // The strings are valid if their concatenation is, and none starts inside a character.
    for (int64_t i = 1; i < count && offsets[i] < end; ++i) {
      if (IsContinuation(bytes[offsets[i]])) return false;
    }
    return EdgesAreValid(bytes + begin, end - begin);
  });
}

}  // namespace pennon::codec
