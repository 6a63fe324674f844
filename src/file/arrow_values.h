// Between `Values` and the buffers of Arrow arrays. The validity of whole values is the caller's.
#pragma once

#include <optional>

#include "file/values.h"

namespace pennon::file {

/// Appends the slots `range` of `array`, counted from its offset. The array need only have passed
/// Arrow's cheap validation.
Status AppendFromArrow(const ValueType& type, const arrow::ArrayData& array, Range range,
                       Values& out);

/// The same for a dictionary array: `indices` get 32 bits each, and point into `items`, which may
/// repeat. A null gets index 0.
Status AppendFromArrowDictionary(const ValueType& item_type, const arrow::ArrayData& array,
                                 const RowSet& slots, Values& indices, Values& items);

/// The bytes of vectors where they lie, if no vector or item in the array is null.
std::optional<Bytes> VectorBytes(const ValueType& type, const arrow::ArrayData& array, Range range);

/// The slots of a struct's or a fixed-size list's children, counted from their own offsets.
Range ChildSlots(const arrow::ArrayData& parent, Range range, int64_t per_slot = 1);

/// Roughly what `AppendFromArrow` would add.
int64_t ArrowBytes(const ValueType& type, const arrow::ArrayData& array, Range range);

/// Refuses text that is not UTF-8, as corrupt data. `validity` may be null.
Result<std::shared_ptr<arrow::ArrayData>> ToArrow(const std::shared_ptr<arrow::DataType>& type,
                                                  Values values,
                                                  std::shared_ptr<arrow::Buffer> validity);

/// An array of nulls. Those of a fixed width take memory like any value.
Result<std::shared_ptr<arrow::ArrayData>> MakeNulls(const std::shared_ptr<arrow::DataType>& type,
                                                    int64_t count, Allowance& allowance);

/// A dictionary array from indices into `items`, which may repeat.
Result<std::shared_ptr<arrow::ArrayData>> ToArrowDictionary(
    const std::shared_ptr<arrow::DataType>& type, const Values& items,
    std::span<const uint32_t> indices, std::shared_ptr<arrow::Buffer> validity);

/// How many items the keys of a dictionary type can tell apart.
int64_t MaxDictionaryItems(const arrow::DataType& type);

/// Offsets of 4 or 8 bytes, or a `CapacityError`.
Result<std::shared_ptr<arrow::Buffer>> ToArrowOffsets(PoolVector<int64_t> offsets, int width);

/// Offset `index` of a string, binary, list or map array, counted from the array's own offset.
int64_t ArrowOffset(const arrow::ArrayData& array, int width, int64_t index);

}  // namespace pennon::file
