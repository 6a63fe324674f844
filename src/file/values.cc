#include "file/values.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/checked_cast.h>

#include "codec/gather.h"
#include "codec/utf8.h"

namespace pennon::file {
namespace {

Result<ValueType> PackedType(const arrow::DataType& type) {
  ValueType packed;
  bool variable = false;
  for (const auto& field : type.fields()) {
    ARROW_ASSIGN_OR_RAISE(ValueType part, ValueType::Of(*field->type()));
    if (part.kind == ValueType::Kind::kNone || part.boolean || !part.parts.empty()) {
      return Status::NotImplemented("a packed struct cannot hold ", field->type()->ToString());
    }
    variable = variable || part.variable();
    packed.width += part.width;
    packed.parts.push_back(std::move(part));
  }
  if (packed.parts.empty()) return packed;
  packed.kind = variable ? ValueType::Kind::kVariable : ValueType::Kind::kFixed;
  packed.item_width = packed.width = variable ? 0 : packed.width;
  return packed;
}

}  // namespace

Result<ValueType> ValueType::Of(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::NA) return ValueType{};
  if (id == arrow::Type::STRUCT) return PackedType(type);
  if (arrow::is_base_binary_like(id)) {
    return ValueType{.kind = Kind::kVariable,
                     .offset_width = arrow::is_large_binary_like(id) ? 8 : 4,
                     .text = arrow::is_string(id)};
  }
  if (id == arrow::Type::FIXED_SIZE_LIST) {
    ARROW_ASSIGN_OR_RAISE(ValueType vector, Of(*type.field(0)->type()));
    if (vector.fixed() && vector.parts.empty()) {
      const int64_t size =
          arrow::internal::checked_cast<const arrow::FixedSizeListType&>(type).list_size();
      vector.dimensions.insert(vector.dimensions.begin(), size);
      vector.width *= size;
      return vector;
    }
  } else if (id != arrow::Type::DICTIONARY && arrow::is_fixed_width(id)) {
    ValueType scalar = Fixed(std::max(1, type.byte_width()));
    scalar.boolean = id == arrow::Type::BOOL;
    scalar.floating = arrow::is_floating(id);
    return scalar;
  }
  return Status::NotImplemented(type.ToString(), " cannot be stored as a single value");
}

Values::Values(const ValueType& type) : width(type.width) {
  if (type.variable()) offsets.Push(0);
  int64_t per_value = 1;
  for (const int64_t size : type.dimensions) items.push_back({per_value *= size});
}

bool Values::HasNullItem(int64_t slot) const {
  return std::ranges::any_of(items, [slot](const ItemValidity& depth) {
    const int64_t first = slot * depth.per_value;
    const int64_t known = std::min(depth.per_value, depth.valid.size() - first);
    return known > 0 && std::memchr(&depth.valid[first], 0, known) != nullptr;
  });
}

int64_t Values::memory() const {
  int64_t total = bytes.size() + offsets.byte_size();
  for (const ItemValidity& depth : items) total += depth.valid.size();
  return total;
}

void Values::NoteAscii(int64_t start) {
  if (ascii_bytes == start && codec::AllAscii(Bytes(bytes).subspan(start))) {
    ascii_bytes = bytes.size();
  }
}

void Values::Push(Bytes value) {
  bytes.Append(value);
  if (variable()) offsets.Push(bytes.size());
  ++count;
}

void Values::AppendBlank(int64_t slots) {
  if (variable()) offsets.Fill(slots, bytes.size());
  bytes.Fill(slots * width, 0);
  count += slots;
}

void Values::Append(const Values& other, Range slots) {
  if (variable()) {
    const int64_t shift = bytes.size() - other.offsets[slots.begin];
    const int64_t* from = other.offsets.data() + slots.begin + 1;
    std::transform(from, from + slots.size(), offsets.Grow(slots.size()),
                   [shift](int64_t offset) { return offset + shift; });
  }
  bytes.Append(other.Of(slots));
  for (size_t depth = 0; depth < items.size(); ++depth) {
    const auto& [per_value, valid] = other.items[depth];
    const Range known{slots.begin * per_value, std::min(slots.end * per_value, valid.size())};
    if (known.size() <= 0) continue;
    items[depth].valid.PadTo(count * per_value, 1);
    items[depth].valid.Append(valid.data() + known.begin, known.size());
  }
  count += slots.size();
}

Status Values::Gather(const Values& dictionary, std::span<const uint32_t> indices,
                      Allowance& allowance) {
  const int64_t slots = std::ssize(indices);
  const uint8_t* from = dictionary.bytes.data();
  ARROW_RETURN_NOT_OK(allowance.Spend(slots, variable() ? 8 : width));
  if (!variable()) {
    codec::GatherItems(from, dictionary.count, width, indices.data(), slots, Grow(slots));
    return Status::OK();
  }
  static_assert(codec::kGatherSlack <= PoolBlock::kSlack);
  const int64_t* starts = dictionary.offsets.data();
  int64_t* ends = offsets.Grow(slots);
  codec::GatherEnds(starts, indices.data(), slots, bytes.size(), ends);
  ARROW_RETURN_NOT_OK(allowance.Spend(offsets.back() - bytes.size()));
  bytes.Grow(offsets.back() - bytes.size());
  codec::GatherStrings(from, starts, indices.data(), slots, ends - 1, bytes.data());
  count += slots;
  return Status::OK();
}

PoolVector<uint32_t> ToIndices(const uint8_t* integers, int64_t count, int64_t width) {
  PoolVector<uint32_t> indices(count);
  codec::WidenIndices(integers, count, static_cast<int>(width), indices.data());
  return indices;
}

Values FromIndices(std::span<const uint32_t> indices, int64_t width) {
  Values values(ValueType::Fixed(width));
  VisitWord(width, [&]<typename Word>(Word) {
    std::ranges::copy(indices, reinterpret_cast<Word*>(values.Grow(std::ssize(indices))));
  });
  return values;
}

}  // namespace pennon::file
