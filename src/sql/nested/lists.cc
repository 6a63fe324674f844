#include "sql/nested/lists.h"

#include <arrow/api.h>
#include <arrow/buffer_builder.h>
#include <arrow/compute/api.h>

namespace pennon::sql {
namespace {

using arrow::Type;
using BufferPtr = std::shared_ptr<arrow::Buffer>;

/// The items of the lists that are not null, and where each list begins among them.
template <typename ListArray>
Result<std::pair<ArrayPtr, BufferPtr>> Unpack(const arrow::Array& array, const Rows& rows) {
  const auto& lists = static_cast<const ListArray&>(array);
  ARROW_ASSIGN_OR_RAISE(const BufferPtr buffer,
                        arrow::AllocateBuffer(8 * (lists.length() + 1), rows.pool()));
  auto* offsets = buffer->mutable_data_as<int64_t>();
  offsets[0] = 0;
  for (int64_t row = 0; row < lists.length(); ++row) {
    offsets[row + 1] = offsets[row] + (lists.IsValid(row) ? lists.value_length(row) : 0);
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr items, lists.Flatten(rows.pool()));
  return std::pair(std::move(items), buffer);
}

template <typename Offset>
Result<Datum> Pack(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                   const std::function<std::optional<int64_t>(int64_t)>& size_of) {
  if (items->length() > std::numeric_limits<Offset>::max()) {
    return Status::CapacityError("the lists of one batch have too many items");
  }
  arrow::TypedBufferBuilder<Offset> offsets(rows.pool());
  arrow::TypedBufferBuilder<bool> validity(rows.pool());
  ARROW_RETURN_NOT_OK(offsets.Reserve(rows.length() + 1));
  ARROW_RETURN_NOT_OK(validity.Reserve(rows.length()));
  offsets.UnsafeAppend(0);
  for (int64_t row = 0, end = 0; row < rows.length(); ++row) {
    const std::optional<int64_t> size = size_of(row);
    end += size.value_or(0);
    offsets.UnsafeAppend(static_cast<Offset>(end));
    validity.UnsafeAppend(size.has_value());
  }
  const int64_t nulls = validity.false_count();
  arrow::BufferVector buffers(1);
  if (nulls > 0) ARROW_RETURN_NOT_OK(validity.Finish(buffers.data()));
  if (type->id() != Type::FIXED_SIZE_LIST) {
    ARROW_RETURN_NOT_OK(offsets.Finish(&buffers.emplace_back()));
  }
  // The items' type is equal to the declared one, but may lack its names and metadata.
  const auto child = items->data()->Copy();
  child->type = type->field(0)->type();
  return arrow::ArrayData::Make(type, rows.length(), std::move(buffers), {child}, nulls);
}

Result<ArrayPtr> OneRowIfScalar(const Datum& values, const Rows& rows) {
  return values.is_array() ? values.make_array() : Rows(1, rows.context()).ToArray(values);
}

}  // namespace

Result<Lists> Lists::Of(const Datum& lists, const Rows& rows) {
  Lists result;
  result.step_ = lists.is_array() ? 1 : 0;
  ARROW_ASSIGN_OR_RAISE(result.lists_, OneRowIfScalar(lists, rows));
  const Type::type id = lists.type()->id();
  const auto unpack = id == Type::LARGE_LIST        ? Unpack<arrow::LargeListArray>
                      : id == Type::FIXED_SIZE_LIST ? Unpack<arrow::FixedSizeListArray>
                                                    : Unpack<arrow::ListArray>;
  ARROW_ASSIGN_OR_RAISE(std::tie(result.items_, result.offsets_), unpack(*result.lists_, rows));
  return result;
}

Result<Lists> Lists::OfValues(const Datum& values, const Rows& rows) {
  Lists result;
  result.step_ = values.is_array() ? 1 : 0;
  ARROW_ASSIGN_OR_RAISE(result.items_, OneRowIfScalar(values, rows));
  return result;
}

Status Lists::ShareItems(std::vector<Lists>& all, const Rows& rows) {
  if (all.size() == 1) return Status::OK();
  arrow::ArrayVector parts;
  int64_t base = 0;
  for (Lists& lists : all) {
    parts.push_back(lists.items_);
    lists.base_ += std::exchange(base, base + lists.items_->length());
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, arrow::Concatenate(parts, rows.pool()));
  for (Lists& lists : all) lists.items_ = items;
  return Status::OK();
}

Result<ArrayPtr> Lists::Owners(const Rows& rows) const {
  arrow::Int64Builder owners(rows.pool());
  ARROW_RETURN_NOT_OK(owners.Reserve(items_->length()));
  for (int64_t row = 0; row < rows.length(); ++row) {
    for (int64_t i = size(row); i > 0; --i) owners.UnsafeAppend(row);
  }
  return owners.Finish();
}

Result<Datum> MakeLists(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                        const std::function<std::optional<int64_t>(int64_t)>& size_of) {
  const bool narrow = type->id() == Type::LIST || type->id() == Type::MAP;
  return narrow ? Pack<int32_t>(type, items, rows, size_of)
                : Pack<int64_t>(type, items, rows, size_of);
}

Result<Datum> MakeListsLike(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                            const Lists& shape) {
  return MakeLists(type, items, rows, [&](int64_t row) {
    return shape.IsValid(row) ? std::optional(shape.size(row)) : std::nullopt;
  });
}

Result<ArrayPtr> Picks::From(const ArrayPtr& items, const Rows& rows) {
  ARROW_RETURN_NOT_OK(status_);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr positions, positions_.Finish());
  ARROW_ASSIGN_OR_RAISE(const Datum picked, Call("take", {items, positions}, rows));
  return picked.make_array();
}

Result<Datum> PickLists(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                        const PickRow& pick) {
  const auto* fixed = dynamic_cast<const arrow::FixedSizeListType*>(type.get());
  Picks picks(rows);
  arrow::Int64Builder builder(rows.pool());
  ARROW_RETURN_NOT_OK(builder.Reserve(rows.length()));
  for (int64_t row = 0; row < rows.length(); ++row) {
    const int64_t before = picks.size();
    ARROW_ASSIGN_OR_RAISE(const bool valid, pick(row, picks));
    if (!valid && fixed != nullptr) picks.AddNulls(fixed->list_size());
    ARROW_RETURN_NOT_OK(picks.status());
    valid ? builder.UnsafeAppend(picks.size() - before) : builder.UnsafeAppendNull();
  }
  std::shared_ptr<arrow::Int64Array> sizes;
  ARROW_RETURN_NOT_OK(builder.Finish(&sizes));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr picked, picks.From(items, rows));
  return MakeLists(type, picked, rows, [&](int64_t row) { return (*sizes)[row]; });
}

Result<Datum> PickItems(const ArrayPtr& items, const Rows& rows,
                        const std::function<std::optional<int64_t>(int64_t)>& pick) {
  Picks picks(rows);
  for (int64_t row = 0; row < rows.length(); ++row) {
    const std::optional<int64_t> position = pick(row);
    position ? picks.Add(*position) : picks.AddNulls(1);
  }
  return picks.From(items, rows).As<Datum>();
}

}  // namespace pennon::sql
