// What the column of a field holds, and the columns below it.
#pragma once

#include "file/schema.h"
#include "file/values.h"

namespace pennon::file::v2_0 {

struct Shape {
  enum class Kind : uint8_t {
    /// A slot holds a value: a scalar, a vector or a packed struct.
    kValues,
    /// A slot holds a 32-bit index into items of `item_type`.
    kDictionary,
    /// A slot holds the 64-bit number of the list's items.
    kList,
    /// The column only counts the structs, none of which is null.
    kStruct,
  };

  /// Refuses what format 2.0 cannot store.
  static Result<Shape> Of(const Field& field);

  Kind kind = Kind::kValues;
  int32_t id = -1;
  std::string name;
  bool nullable = false;
  /// Whether the values are descriptors.
  bool blob = false;
  std::shared_ptr<arrow::DataType> arrow_type;
  /// What a slot holds.
  ValueType type;
  ValueType item_type;
  /// The bytes of a list's Arrow offset.
  int offset_width = 0;
  /// As `SettingsOf`.
  Metadata settings;
  /// Equal for shapes that decode a page alike.
  std::string key;
  std::vector<Shape> children;

  bool is_struct() const { return kind == Kind::kStruct || !type.parts.empty(); }
};

/// Rows of one column in memory, between Arrow's arrays and a page's encoding.
struct Slots {
  explicit Slots(Values values) : values(std::move(values)) {}
  explicit Slots(const ValueType& type) : values(type) {}
  explicit Slots(const Shape& shape) : values(shape.type), items(shape.item_type) {}

  Values values;
  /// One byte for each value. Those past its end are valid.
  ByteVector valid;
  /// What the values index, for a dictionary. They may repeat.
  Values items;

  bool IsNull(int64_t slot) const { return slot < valid.size() && valid[slot] == 0; }
  int64_t memory() const { return values.memory() + valid.size() + items.memory(); }

  /// Adds zeros, empty strings or empty lists, or else nulls.
  void AppendBlank(int64_t count, bool null);
  /// Indices into a dictionary are copied as they are.
  void Append(const Slots& other, Range slots);

  /// The values of a list and of a dictionary.
  std::span<const int64_t> lengths() const {
    return {reinterpret_cast<const int64_t*>(values.bytes.data()), size_t(values.count)};
  }
  std::span<const uint32_t> indices() const {
    return {reinterpret_cast<const uint32_t*>(values.bytes.data()), size_t(values.count)};
  }
};

}  // namespace pennon::file::v2_0
