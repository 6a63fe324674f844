// Views of bytes, unaligned little-endian access, and a checked cursor over stored bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"

namespace pennon {

static_assert(std::endian::native == std::endian::little, "Lance files are little-endian");

using Bytes = std::span<const uint8_t>;
using MutableBytes = std::span<uint8_t>;

inline Bytes AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline MutableBytes AsMutableBytes(std::string& text) {
  return {reinterpret_cast<uint8_t*>(text.data()), text.size()};
}

inline std::string_view AsText(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <typename T>
T Load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void Store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Loads an unsigned integer of 0, 1, 2, 4 or 8 bytes.
inline uint64_t LoadUnsigned(const uint8_t* from, int64_t width) {
  switch (width) {
    case 0:
      return 0;
    case 1:
      return *from;
    case 2:
      return Load<uint16_t>(from);
    case 4:
      return Load<uint32_t>(from);
    default:
      return Load<uint64_t>(from);
  }
}

template <typename T>
void AppendInteger(std::string& to, T value) {
  to.append(reinterpret_cast<const char*>(&value), sizeof value);
}

constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return CeilDiv(value, multiple) * multiple;
}

/// Reads stored bytes front to back. A read past the end gives zero or an empty view and makes
/// `ok()` false for good, so a run of reads needs one check, before their results are used.
class Cursor {
 public:
  explicit Cursor(Bytes bytes) : bytes_(bytes) {}

  Bytes Take(uint64_t size) {
    if (size > remaining()) {
      ok_ = false;
      position_ = bytes_.size();
      return {};
    }
    position_ += size;
    return bytes_.subspan(position_ - size, size);
  }

  template <typename T>
  T Read() {
    const Bytes bytes = Take(sizeof(T));
    return bytes.empty() ? T{} : Load<T>(bytes.data());
  }

  /// Reads an unsigned integer of 0, 1, 2, 4 or 8 bytes.
  uint64_t ReadUnsigned(int64_t width) {
    const Bytes bytes = Take(width);
    return LoadUnsigned(bytes.data(), std::ssize(bytes));
  }

  Bytes TakeRest() { return Take(remaining()); }

  /// Skips to the next multiple of `alignment`, counted from the start.
  void Align(size_t alignment) { Take((alignment - position_ % alignment) % alignment); }

  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }
  bool ok() const { return ok_; }

  /// A corrupt-data error that names `what`, if a read went past the end.
  Status Check(std::string_view what) const {
    return ok_ ? Status::OK() : Corrupt(what, " is cut short");
  }

 private:
  Bytes bytes_;
  size_t position_ = 0;
  bool ok_ = true;
};

}  // namespace pennon
