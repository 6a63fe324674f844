#include "file/arrow_values.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/checked_cast.h>

#include "codec/booleans.h"
#include "codec/utf8.h"
#include "file/dictionary.h"

namespace pennon::file {
namespace {

using arrow::ArrayData;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using DataPtr = std::shared_ptr<ArrayData>;
using TypePtr = std::shared_ptr<arrow::DataType>;

void AppendFixed(const ValueType& type, const ArrayData& array, Range range, Values& out) {
  const ArrayData* items = &array;
  const int64_t count = range.size();
  for (size_t depth = 0; depth < type.dimensions.size(); ++depth) {
    range = ChildSlots(*items, range, type.dimensions[depth]);
    items = items->child_data[0].get();
    if (items->GetNullCount() == 0) continue;
    auto& [per_value, valid] = out.items[depth];
    valid.PadTo(out.count * per_value, 1);
    codec::BitsToBytes(items->buffers[0]->data(), items->offset + range.begin, range.size(),
                       valid.Grow(range.size()));
  }
  const uint8_t* from = items->buffers[1]->data();
  const int64_t first = items->offset + range.begin;
  if (type.boolean) {
    codec::BitsToBytes(from, first, range.size(), out.Grow(count));
  } else {
    std::memcpy(out.Grow(count), from + first * type.item_width, count * type.width);
  }
}

template <typename Offset>
Status AppendVariable(const ArrayData& array, Range range, Values& out) {
  const Offset* offsets = array.GetValues<Offset>(1) + range.begin;
  const int64_t count = range.size();
  int descents = 0;
  for (int64_t i = 0; i < count; ++i) descents |= int{offsets[i + 1] < offsets[i]};
  if (descents != 0 || offsets[0] < 0 ||
      offsets[count] > array.GetValues<Offset>(1)[array.length]) {
    return Status::Invalid("an array's offsets are out of order");
  }
  const int64_t shift = out.bytes.size() - offsets[0];
  std::transform(offsets + 1, offsets + 1 + count, out.offsets.Grow(count),
                 [shift](Offset offset) { return offset + shift; });
  if (offsets[count] > offsets[0]) {
    out.bytes.Append(array.buffers[2]->data() + offsets[0], offsets[count] - offsets[0]);
  }
  out.count += count;
  return Status::OK();
}

Status AppendPacked(const ValueType& type, const ArrayData& array, Range range, Values& out) {
  std::vector<Values> parts;
  for (size_t i = 0; i < type.parts.size(); ++i) {
    const ArrayData& child = *array.child_data[i];
    Values& part = parts.emplace_back(type.parts[i]);
    const Range slots = ChildSlots(array, range);
    ARROW_RETURN_NOT_OK(AppendFromArrow(type.parts[i], child, slots, part));
    for (int64_t slot = 0; slot < range.size(); ++slot) {
      if (array.IsValid(range.begin + slot) &&
          (child.IsNull(slots.begin + slot) || part.HasNullItem(slot))) {
        return Status::Invalid("a packed struct cannot hold a null in its field '",
                               array.type->field(static_cast<int>(i))->name(), "'");
      }
    }
    if (type.parts[i].text &&
        !codec::AllValidUtf8(part.bytes.data(), part.offsets.data(), part.count)) {
      return Status::Invalid("a string is not valid UTF-8");
    }
  }
  for (int64_t slot = 0; slot < range.size(); ++slot) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const Bytes part = parts[i][slot];
      const uint64_t size = part.size();
      if (type.parts[i].variable()) out.bytes.Append(&size, type.parts[i].offset_width);
      out.bytes.Append(part);
    }
    if (out.variable()) out.offsets.Push(out.bytes.size());
  }
  out.count += range.size();
  return Status::OK();
}

BufferPtr ToBitmap(const ByteVector& bytes) {
  ByteVector bitmap(CeilDiv(bytes.size(), 8));
  codec::BytesToBits(bytes.data(), bytes.size(), bitmap.data());
  return std::move(bitmap).ToBuffer();
}

DataPtr FixedToArrow(const TypePtr& type, Values& values, size_t depth, int64_t length,
                     BufferPtr validity) {
  if (depth == values.items.size()) {
    BufferPtr data = type->id() == arrow::Type::BOOL ? ToBitmap(values.bytes)
                                                     : std::move(values.bytes).ToBuffer();
    return ArrayData::Make(type, length, {std::move(validity), std::move(data)});
  }
  auto& [per_value, valid] = values.items[depth];
  const int64_t items = values.count * per_value;
  if (!valid.empty()) valid.PadTo(items, 1);
  DataPtr child = FixedToArrow(type->field(0)->type(), values, depth + 1, items,
                               valid.empty() ? nullptr : ToBitmap(valid));
  return ArrayData::Make(type, length, {std::move(validity)}, {std::move(child)});
}

Result<DataPtr> PackedToArrow(const TypePtr& type, const Values& values, BufferPtr validity) {
  ARROW_ASSIGN_OR_RAISE(const ValueType packed, ValueType::Of(*type));
  std::vector<Values> parts(packed.parts.begin(), packed.parts.end());
  for (int64_t slot = 0; slot < values.count && !parts.empty(); ++slot) {
    Cursor in(values[slot]);
    const bool blank = in.remaining() == 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (blank) {
        parts[i].AppendBlank(1);
        continue;
      }
      const ValueType& part = packed.parts[i];
      parts[i].Push(in.Take(part.variable() ? in.ReadUnsigned(part.offset_width) : part.width));
    }
    ARROW_RETURN_NOT_OK(in.Check("a packed struct"));
  }
  arrow::ArrayDataVector children;
  for (int i = 0; i < type->num_fields(); ++i) {
    ARROW_ASSIGN_OR_RAISE(children.emplace_back(),
                          ToArrow(type->field(i)->type(), std::move(parts[i]), nullptr));
  }
  return ArrayData::Make(type, values.count, {std::move(validity)}, std::move(children));
}

/// Appends `array`, unless `items` end with its values already.
Status EndWith(const ValueType& type, const ArrayData& array, Values& items) {
  Values added(type);
  ARROW_RETURN_NOT_OK(AppendFromArrow(type, array, {0, array.length}, added));
  const int64_t first = items.count - added.count;
  bool same = first >= 0;
  for (int64_t i = 0; same && i < added.count; ++i) {
    same = AsText(added[i]) == AsText(items[first + i]);
  }
  if (!same) items.Append(added, {0, added.count});
  return Status::OK();
}

const arrow::DictionaryType& AsDictionary(const arrow::DataType& type) {
  return arrow::internal::checked_cast<const arrow::DictionaryType&>(type);
}

/// All the buffers of an array of nulls share one allocation, so the widest part decides.
int64_t NullBytes(const arrow::DataType& type) {
  int64_t widest = std::max(type.byte_width(), 1);
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
    const auto& vector = arrow::internal::checked_cast<const arrow::FixedSizeListType&>(type);
    return __builtin_mul_overflow(NullBytes(*vector.value_type()), vector.list_size(), &widest)
               ? INT64_MAX
               : widest;
  }
  for (int i = 0; type.id() == arrow::Type::STRUCT && i < type.num_fields(); ++i) {
    widest = std::max(widest, NullBytes(*type.field(i)->type()));
  }
  return widest;
}

}  // namespace

Status AppendFromArrow(const ValueType& type, const ArrayData& array, Range range, Values& out) {
  if (range.size() == 0) return Status::OK();
  if (!type.parts.empty()) return AppendPacked(type, array, range, out);
  if (type.variable()) {
    return type.offset_width == 4 ? AppendVariable<int32_t>(array, range, out)
                                  : AppendVariable<int64_t>(array, range, out);
  }
  if (type.fixed()) {
    AppendFixed(type, array, range, out);
  } else {
    out.AppendBlank(range.size());
  }
  return Status::OK();
}

Status AppendFromArrowDictionary(const ValueType& item_type, const ArrayData& array,
                                 const RowSet& slots, Values& indices, Values& items) {
  // A small dictionary is kept whole, since its order may mean something.
  constexpr int64_t kMostKept = 1 << 16;
  const ArrayData& given = *array.dictionary;
  const bool whole = given.length <= kMostKept;
  if (whole) ARROW_RETURN_NOT_OK(EndWith(item_type, given, items));
  const int64_t width = array.type->byte_width();
  for (const Range range : slots.ranges()) {
    PoolVector<uint32_t> keys = ToIndices(
        array.buffers[1]->data() + (array.offset + range.begin) * width, range.size(), width);
    for (int64_t i = 0; i < range.size(); ++i) {
      const int64_t key = std::exchange(keys[i], 0);
      if (array.IsNull(range.begin + i)) continue;
      if (key >= given.length) return Status::Invalid("an index lies outside its dictionary");
      if (!whole) ARROW_RETURN_NOT_OK(AppendFromArrow(item_type, given, {key, key + 1}, items));
      keys[i] = items.count - (whole ? given.length - key : 1);
    }
    std::memcpy(indices.Grow(range.size()), keys.data(), keys.byte_size());
  }
  return Status::OK();
}

std::optional<Bytes> VectorBytes(const ValueType& type, const ArrayData& array, Range range) {
  if (type.dimensions.empty() || type.boolean || array.GetNullCount() > 0) return std::nullopt;
  const ArrayData* items = &array;
  for (const int64_t size : type.dimensions) {
    range = ChildSlots(*items, range, size);
    items = items->child_data[0].get();
    if (items->GetNullCount() > 0) return std::nullopt;
  }
  return Bytes(items->buffers[1]->data() + (items->offset + range.begin) * type.item_width,
               range.size() * type.item_width);
}

Range ChildSlots(const ArrayData& parent, Range range, int64_t per_slot) {
  return {(parent.offset + range.begin) * per_slot, (parent.offset + range.end) * per_slot};
}

int64_t ArrowBytes(const ValueType& type, const ArrayData& array, Range range) {
  if (!type.variable() || range.size() == 0) return range.size() * type.width;
  int64_t bytes = 8 * range.size();
  for (size_t i = 0; i < type.parts.size(); ++i) {
    bytes += ArrowBytes(type.parts[i], *array.child_data[i], ChildSlots(array, range));
  }
  if (!type.parts.empty()) return bytes;
  return bytes + ArrowOffset(array, type.offset_width, range.end) -
         ArrowOffset(array, type.offset_width, range.begin);
}

Result<DataPtr> ToArrow(const TypePtr& type, Values values, BufferPtr validity) {
  const arrow::Type::type id = type->id();
  if (id == arrow::Type::NA) return ArrayData::Make(type, values.count, {nullptr}, values.count);
  if (id == arrow::Type::STRUCT) return PackedToArrow(type, values, std::move(validity));
  if (!values.variable()) return FixedToArrow(type, values, 0, values.count, std::move(validity));
  if (arrow::is_string(id) && values.ascii_bytes < values.bytes.size() &&
      !codec::AllValidUtf8(values.bytes.data(), values.offsets.data(), values.count)) {
    return Corrupt("a string is not valid UTF-8");
  }
  ARROW_ASSIGN_OR_RAISE(BufferPtr offsets, ToArrowOffsets(std::move(values.offsets),
                                                          arrow::is_large_binary_like(id) ? 8 : 4));
  return ArrayData::Make(
      type, values.count,
      {std::move(validity), std::move(offsets), std::move(values.bytes).ToBuffer()});
}

Result<DataPtr> MakeNulls(const TypePtr& type, int64_t count, Allowance& allowance) {
  ARROW_RETURN_NOT_OK(allowance.Spend(count, NullBytes(*type)));
  ARROW_ASSIGN_OR_RAISE(const auto nulls, arrow::MakeArrayOfNull(type, count, Pool()));
  return nulls->data();
}

Result<DataPtr> ToArrowDictionary(const TypePtr& type, const Values& items,
                                  std::span<const uint32_t> indices, BufferPtr validity) {
  const TypePtr& value_type = AsDictionary(*type).value_type();
  ARROW_ASSIGN_OR_RAISE(const ValueType item_type, ValueType::Of(*value_type));
  ARROW_ASSIGN_OR_RAISE(Dictionary unified,
                        Unify(item_type, items, indices, MaxDictionaryItems(*type)));
  Values keys = FromIndices(unified.indices, type->byte_width());
  DataPtr array =
      ArrayData::Make(type, keys.count, {std::move(validity), std::move(keys.bytes).ToBuffer()});
  ARROW_ASSIGN_OR_RAISE(array->dictionary, ToArrow(value_type, std::move(unified.items), nullptr));
  return array;
}

int64_t MaxDictionaryItems(const arrow::DataType& type) {
  const arrow::DataType& key = *AsDictionary(type).index_type();
  return int64_t{1} << std::min(31, key.bit_width() - int{arrow::is_signed_integer(key.id())});
}

Result<BufferPtr> ToArrowOffsets(PoolVector<int64_t> offsets, int width) {
  if (width == 8) return std::move(offsets).ToBuffer();
  if (offsets.back() > INT32_MAX) {
    return Status::CapacityError("the rows hold more than 32-bit offsets can address");
  }
  PoolVector<int32_t> narrow(offsets.size());
  std::ranges::copy(offsets, narrow.begin());
  return std::move(narrow).ToBuffer();
}

int64_t ArrowOffset(const ArrayData& array, int width, int64_t index) {
  return width == 4 ? array.GetValues<int32_t>(1)[index] : array.GetValues<int64_t>(1)[index];
}

}  // namespace pennon::file
