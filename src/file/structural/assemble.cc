#include "file/structural/assemble.h"

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include "codec/levels.h"
#include "file/arrow_values.h"

namespace pennon::file::structural {
namespace {

using arrow::ArrayData;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using DataPtr = std::shared_ptr<ArrayData>;
using Leaves = std::unordered_map<int32_t, Leaf>;
using Mask = PoolVector<uint64_t>;

Mask MaskOf(const PoolVector<Level>& levels, Level low, Level high) {
  Mask mask(codec::MaskWords(levels.size()));
  codec::MaskLevels(levels.data(), levels.size(), low, high, mask.data());
  return mask;
}

int64_t Count(const Mask& mask) {
  return arrow::internal::CountSetBits(reinterpret_cast<const uint8_t*>(mask.data()), 0,
                                       64 * mask.size());
}

/// The entries that have a slot in a layer's array. Only for leaves with lists.
Mask SlotsOf(const Leaf& leaf, const Layer& layer) {
  Mask slots = MaskOf(leaf.rep, layer.rep, UINT16_MAX);
  if (leaf.def.empty()) return slots;
  const Mask reached = MaskOf(leaf.def, 0, layer.last_def);
  for (int64_t i = 0; i < slots.size(); ++i) slots[i] &= reached[i];
  return slots;
}

/// Empty if there is no null. `slots` is empty if every entry is a slot.
Mask ValidityOf(const Leaf& leaf, const Layer& layer, const Mask& slots, int64_t length) {
  if (codec::CountLevels(leaf.def.data(), leaf.def.size(), layer.null, layer.last_def) == 0) {
    return {};
  }
  Mask valid = MaskOf(leaf.def, 0, layer.null - 1);
  if (!slots.empty()) codec::CompressMask(valid.data(), slots.data(), leaf.entries, valid.data());
  auto* bits = reinterpret_cast<uint8_t*>(valid.data());
  for (int64_t i = 0; layer.stride > 1 && i < length; ++i) {
    arrow::bit_util::SetBitTo(bits, i, arrow::bit_util::GetBit(bits, i * layer.stride));
  }
  return valid;
}

template <typename Offset>
BufferPtr OffsetsOf(const Leaf& leaf, const Mask& lists, const Mask& items, int64_t length,
                    int64_t stride) {
  PoolVector<Offset> offsets(length * stride + 1);
  codec::OffsetsFromMasks(lists.data(), items.data(), leaf.entries, offsets.data());
  for (int64_t i = 0; stride > 1 && i <= length; ++i) offsets[i] = offsets[i * stride] / stride;
  offsets.Truncate(length + 1);
  return std::move(offsets).ToBuffer();
}

void CollectStored(const Field& field, Leaves& leaves, std::vector<Leaf*>& stored) {
  if (!field.is_leaf()) {
    for (const Field& child : field.children) CollectStored(child, leaves, stored);
  } else if (const auto found = leaves.find(field.id); found != leaves.end()) {
    stored.push_back(&found->second);
  }
}

/// What one leaf says of a field that lies `depth` below the top-level one.
struct Account {
  const Layer* layer;
  /// Empty if every entry is a slot.
  Mask slots;
  /// Empty if no slot is null.
  Mask valid;
};

Result<Account> AccountOf(const Leaf& leaf, const Field& field, size_t depth, int64_t length) {
  const Layer& layer = leaf.shape->layers[leaf.shape->layers.size() - 1 - depth];
  Mask slots = leaf.shape->has_lists() ? SlotsOf(leaf, layer) : Mask();
  if ((slots.empty() ? leaf.entries : Count(slots)) != length * layer.stride ||
      (field.is_leaf() && leaf.values.count != length)) {
    return Corrupt("the columns below '", field.name, "' disagree on its length");
  }
  Mask valid = ValidityOf(leaf, layer, slots, length);
  return Account{&layer, std::move(slots), std::move(valid)};
}

/// A struct that has gained a field lies in several files, and is null only where it is in all.
Status AddValidity(const Field& field, size_t depth, int64_t length, std::span<Leaf* const> others,
                   Mask& valid) {
  for (const Leaf* leaf : others) {
    if (valid.empty()) break;
    // Lance may leave the structs' nulls out of a page of legacy blobs.
    if (leaf->shape->legacy_blob) continue;
    ARROW_ASSIGN_OR_RAISE(const Account other, AccountOf(*leaf, field, depth, length));
    valid.Truncate(other.valid.empty() ? 0 : codec::MaskWords(length));
    for (int64_t i = 0; i < valid.size(); ++i) valid[i] |= other.valid[i];
  }
  return Status::OK();
}

Result<DataPtr> AssembleValues(const Field& field, Leaf& leaf, BufferPtr validity,
                               Allowance& allowance) {
  // A null of variable width takes no bytes until it is unpacked.
  if (const ValueType& type = leaf.shape->type; type.variable()) {
    for (const ValueType& part : type.parts) {
      ARROW_RETURN_NOT_OK(allowance.Spend(leaf.values.count, part.variable() ? 8 : part.width));
    }
  }
  if (!leaf.shape->dictionary) {
    return ToArrow(field.type, std::move(leaf.values), std::move(validity));
  }
  const auto* indices = reinterpret_cast<const uint32_t*>(leaf.values.bytes.data());
  return ToArrowDictionary(field.type, leaf.dictionary, {indices, indices + leaf.values.count},
                           std::move(validity));
}

Result<DataPtr> AssembleAt(const Field& field, size_t depth, int64_t length, Leaves& leaves,
                           Allowance& allowance) {
  std::vector<Leaf*> stored;
  CollectStored(field, leaves, stored);
  if (length == 0 || stored.empty()) return MakeNulls(field.type, length, allowance);
  Leaf* leaf = stored[0];
  ARROW_ASSIGN_OR_RAISE(Account first, AccountOf(*leaf, field, depth, length));
  ARROW_RETURN_NOT_OK(AddValidity(field, depth, length, std::span(stored).subspan(1), first.valid));
  const Layer& layer = *first.layer;
  const Mask& slots = first.slots;
  arrow::BufferVector buffers;
  buffers.push_back(first.valid.empty() ? nullptr : std::move(first.valid).ToBuffer());
  if (field.is_leaf()) return AssembleValues(field, *leaf, std::move(buffers[0]), allowance);

  int64_t child_length = length * layer.repeats;
  if (layer.list()) {
    const Mask items = SlotsOf(*leaf, *std::prev(&layer));
    const int64_t item_entries = Count(items);
    child_length = item_entries / layer.stride;
    if (layer.offset_width == 4 && item_entries > INT32_MAX) {
      return Status::CapacityError("the rows hold more than 32-bit offsets can address");
    }
    buffers.push_back(layer.offset_width == 4
                          ? OffsetsOf<int32_t>(*leaf, slots, items, length, layer.stride)
                          : OffsetsOf<int64_t>(*leaf, slots, items, length, layer.stride));
  }
  arrow::ArrayDataVector children;
  for (const Field& child : field.children) {
    ARROW_ASSIGN_OR_RAISE(children.emplace_back(),
                          AssembleAt(child, depth + 1, child_length, leaves, allowance));
  }
  if (field.type->id() == arrow::Type::MAP &&
      (children[0]->GetNullCount() > 0 || children[0]->child_data[0]->GetNullCount() > 0)) {
    return Corrupt("the map '", field.name, "' has a null key");
  }
  return ArrayData::Make(field.type, length, std::move(buffers), std::move(children));
}

}  // namespace

Result<DataPtr> Assemble(const Field& field, int64_t rows, Leaves& leaves, Allowance& allowance) {
  for (auto& [id, leaf] : leaves) {
    if (!leaf.def.empty()) leaf.def.PadTo(leaf.entries, 0);
  }
  return AssembleAt(field, 0, rows, leaves, allowance);
}

}  // namespace pennon::file::structural
