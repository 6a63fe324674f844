#include "file/labels.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/type.h>
#include <arrow/util/checked_cast.h>

#include "file/arrow_values.h"
#include "file/leaves.h"

namespace pennon::file {
namespace {

using DataPtr = std::shared_ptr<arrow::ArrayData>;

const arrow::DictionaryType& DictionaryOf(const Field& leaf) {
  return arrow::internal::checked_cast<const arrow::DictionaryType&>(*leaf.type);
}

bool IsNarrowDictionary(const Field& field) {
  return field.type->id() == arrow::Type::DICTIONARY && field.type->byte_width() < 4;
}

PoolVector<uint32_t> KeysOf(const arrow::ArrayData& array, Range slots) {
  const int64_t width = array.type->byte_width();
  return ToIndices(array.buffers[1]->data() + (array.offset + slots.begin) * width, slots.size(),
                   width);
}

}  // namespace

bool HasNarrowKeys(const Field& field) {
  return IsNarrowDictionary(field) || std::ranges::any_of(field.children, HasNarrowKeys);
}

Field WithWideKeys(Field field) {
  if (!HasNarrowKeys(field)) return field;
  if (IsNarrowDictionary(field)) {
    // The name of its type is "dict:LABEL:KEY:false".
    const std::string key = ':' + DictionaryOf(field).index_type()->ToString() + ':';
    field.logical_type.replace(field.logical_type.rfind(key), key.size(), ":int32:");
  }
  for (Field& child : field.children) child = WithWideKeys(std::move(child));
  ARROW_UNUSED(field.UpdateType());  // Any labels may have these keys.
  return field;
}

Result<std::shared_ptr<arrow::Array>> WidenKeys(const Field& field,
                                                const std::shared_ptr<arrow::Array>& values) {
  if (!HasNarrowKeys(field)) return values;
  const auto widen = [](const LeafSlots& leaf) -> Result<DataPtr> {
    DataPtr wide = leaf.array.Copy();
    wide->type = leaf.to.type;
    // The keys before the offset stay, since the validity has that offset too.
    if (wide->length > 0)
      wide->buffers[1] = KeysOf(leaf.array, {-wide->offset, wide->length}).ToBuffer();
    return wide;
  };
  return MapLeaves(field, WithWideKeys(field), values->data(), RowSet({0, values->length()}),
                   {IsNarrowDictionary, widen})
      .Map(arrow::MakeArray);
}

LabelCounter::LabelCounter(Field field, bool filler)
    : field_(std::move(field)), narrow_(HasNarrowKeys(field_)), filler_(filler) {}

Status LabelCounter::Add(const arrow::Array& values) {
  if (!narrow_) return Status::OK();
  const auto count = [this](const LeafSlots& leaf) -> Result<DataPtr> {
    ARROW_RETURN_NOT_OK(AddLeaf(leaf.field, leaf.array, leaf.slots));
    return leaf.array.Copy();
  };
  return MapLeaves(field_, field_, values.data(), RowSet({0, values.length()}),
                   {IsNarrowDictionary, count})
      .status();
}

Status LabelCounter::Admit(const arrow::Array& values) {
  const Status status = Add(values);
  return status.IsCapacityError() ? Status::Invalid(status.message()) : status;
}

Status LabelCounter::AddLeaf(const Field& leaf, const arrow::ArrayData& array,
                             const RowSet& slots) {
  if (slots.empty()) return Status::OK();
  const int64_t items = array.dictionary->length;
  const Range bounds = slots.bounds();
  const PoolVector<uint32_t> keys = KeysOf(array, bounds);
  std::vector<uint8_t> used(items + 1);
  slots.ForEach(
      [&](int64_t slot) { used[std::min<int64_t>(keys[slot - bounds.begin], items)] = 1; });
  if (used[items] != 0) return Status::Invalid("an index lies outside its dictionary");

  const auto& label_type = DictionaryOf(leaf).value_type();
  ARROW_ASSIGN_OR_RAISE(const ValueType type, ValueType::Of(*label_type));
  Values found(type);
  for (int64_t key = 0; key < items; ++key) {
    if (used[key] != 0) {
      ARROW_RETURN_NOT_OK(AppendFromArrow(type, *array.dictionary, {key, key + 1}, found));
    }
  }
  auto& labels = labels_[leaf.id];
  for (int64_t i = 0; i < found.count; ++i) labels.emplace(AsText(found[i]));

  // Filler takes a key of its own where it cannot be null.
  const int64_t most = MaxDictionaryItems(*leaf.type) - int{filler_ && !leaf.nullable};
  if (std::ssize(labels) <= most) return Status::OK();
  return Status::CapacityError(
      "column '", field_.name, "': one fragment would have more than the ", most,
      " labels that the ", DictionaryOf(leaf).index_type()->ToString(), " keys of '", leaf.name,
      "' can number, and Lance could not read it. Give it the type dictionary(int32, ",
      label_type->ToString(), "); for an existing column, with alter_columns");
}

}  // namespace pennon::file
