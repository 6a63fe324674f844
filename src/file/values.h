// The one form in which all encodings take and give a column's values.
#pragma once

#include <vector>

#include <arrow/type_fwd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/row_set.h"
#include "file/allowance.h"

namespace pennon::file {

/// What an encoding needs to know of a type.
struct ValueType {
  /// The null type and a struct without fields have no values.
  enum class Kind : uint8_t { kNone, kFixed, kVariable };

  Kind kind = Kind::kNone;
  /// The bytes of a fixed-width value, with one for each boolean.
  int64_t width = 0;
  /// The same of a vector's item, or else `width` again.
  int64_t item_width = 0;
  /// The sizes of a vector, outermost first.
  std::vector<int64_t> dimensions;
  /// The bytes of an offset or a length, for variable-width values.
  int offset_width = 4;
  bool boolean = false;
  bool floating = false;
  bool text = false;
  /// The fields of a packed struct. Its value is theirs in order, each of variable width behind
  /// its length.
  std::vector<ValueType> parts;

  /// A struct is taken as packed. Not for dictionaries and lists.
  static Result<ValueType> Of(const arrow::DataType& type);
  static ValueType Fixed(int64_t width) { return {Kind::kFixed, width, width}; }

  bool fixed() const { return kind == Kind::kFixed; }
  bool variable() const { return kind == Kind::kVariable; }
  /// Neither a vector nor a packed struct.
  bool scalar() const { return dimensions.empty() && parts.empty(); }
  /// Whether it is a scalar of 1, 2, 4 or 8 bytes, which the integer codecs take.
  bool word() const {
    return fixed() && scalar() && !boolean && width <= 8 && std::has_single_bit(uint64_t(width));
  }
  /// The stored size of an item.
  int64_t item_bits() const { return boolean ? 1 : 8 * item_width; }
  int64_t items() const { return width / item_width; }
  /// What to charge for a fixed-width value. Each inner vector may take a byte of validity.
  int64_t cost() const {
    int64_t total = width;
    int64_t vectors = 1;
    for (size_t i = 0; i + 1 < dimensions.size(); ++i) total += vectors *= dimensions[i];
    return total;
  }
};

/// A run of values. A null has a slot too, which holds anything.
struct Values {
  /// The validity of a vector's items at one depth.
  struct ItemValidity {
    int64_t per_value;
    /// One byte for each item. Those past its end are valid.
    ByteVector valid;
  };

  Values() = default;
  explicit Values(const ValueType& type);

  int64_t count = 0;
  /// 0 unless the values have a fixed width.
  int64_t width = 0;
  ByteVector bytes;
  /// `count + 1` of them from 0, if the values vary in width.
  PoolVector<int64_t> offsets;
  /// One for each dimension of a vector.
  std::vector<ItemValidity> items;
  /// So many of the first `bytes` are known to be ASCII, and need no check as UTF-8.
  int64_t ascii_bytes = 0;

  bool variable() const { return !offsets.empty(); }
  int64_t Start(int64_t slot) const { return variable() ? offsets[slot] : slot * width; }
  Bytes Of(Range slots) const {
    return {bytes.data() + Start(slots.begin), bytes.data() + Start(slots.end)};
  }
  Bytes operator[](int64_t slot) const { return Of({slot, slot + 1}); }
  bool HasNullItem(int64_t slot) const;
  int64_t memory() const;

  /// Adds fixed-width values, and returns where their bytes go.
  uint8_t* Grow(int64_t slots) {
    count += slots;
    return bytes.Grow(slots * width);
  }
  /// Ends a variable-width value whose bytes have been added.
  void EndValue() {
    offsets.Push(bytes.size());
    ++count;
  }
  /// Extends `ascii_bytes` over the text that has just been added from `start`, if it can. That is
  /// far cheaper while the text is in the cache than later.
  void NoteAscii(int64_t start);
  void Push(Bytes value);
  /// Adds zeros or empty strings.
  void AppendBlank(int64_t slots);
  void Append(const Values& other, Range slots);

  /// Adds the values that `indices` pick, all of which are in range. Not for null items. After a
  /// failure, these values are of no use.
  Status Gather(const Values& dictionary, std::span<const uint32_t> indices, Allowance& allowance);
};

/// Unsigned integers of 1, 2, 4 or 8 bytes, as 32 bits. Larger ones become the largest.
PoolVector<uint32_t> ToIndices(const uint8_t* integers, int64_t count, int64_t width);

/// The reverse, for indices that fit.
Values FromIndices(std::span<const uint32_t> indices, int64_t width);

/// Calls `visit` with a zero of the unsigned type that has `width` bytes: 1, 2, 4 or 8.
template <typename Visit>
decltype(auto) VisitWord(int64_t width, Visit&& visit) {
  switch (width) {
    case 1:
      return std::forward<Visit>(visit)(uint8_t{});
    case 2:
      return std::forward<Visit>(visit)(uint16_t{});
    case 4:
      return std::forward<Visit>(visit)(uint32_t{});
    default:
      return std::forward<Visit>(visit)(uint64_t{});
  }
}

}  // namespace pennon::file
