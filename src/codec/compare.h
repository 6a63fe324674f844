// Compares many values with one.
#pragma once

#include <cstdint>
#include <string_view>

namespace pennon::codec {

/// How a value stands to another. NaN is greater than any number.
enum class Order : uint8_t { kLess, kEqual, kGreater };

/// Sets bit i of a mask, as `levels.h` has them, exactly if `values[i]` is in that order to
/// `constant`, which is not NaN. For integers of 1 to 8 bytes, `float` and `double`.
template <typename T>
void MaskNumbers(const T* values, int64_t count, Order order, T constant, uint64_t* mask);

/// The same for strings, byte by byte. `Offset` is `int32_t` or `int64_t`. Reads no byte past
/// `offsets[count]`.
template <typename Offset>
void MaskStrings(const char* bytes, const Offset* offsets, int64_t count, Order order,
                 std::string_view constant, uint64_t* mask);

}  // namespace pennon::codec
