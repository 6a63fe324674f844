#include "job/ops/merge/held_values.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "base/bytes.h"

namespace pennon::job {
namespace {

constexpr int64_t kStride = 256;

/// The bytes of an array whose rows all have `width` of them, and no null. Otherwise that is 0.
struct FlatValues {
  const uint8_t* data = nullptr;
  int64_t width = 0;
};

FlatValues FlatValuesOf(const arrow::Array& array) {
  if (array.null_count() > 0) return {};
  if (array.type_id() == arrow::Type::FIXED_SIZE_LIST) {
    const auto& lists = static_cast<const arrow::FixedSizeListArray&>(array);
    const int64_t size = lists.value_length();
    const FlatValues items =
        FlatValuesOf(*lists.values()->Slice(lists.offset() * size, lists.length() * size));
    return {items.data, items.width * size};
  }
  if (!arrow::is_primitive(array.type_id()) || array.type_id() == arrow::Type::BOOL) return {};
  const int64_t width = array.type()->byte_width();
  return {array.data()->GetValues<uint8_t>(1, array.offset() * width), width};
}

std::shared_ptr<arrow::ArrayData> FromFlatValues(const std::shared_ptr<arrow::DataType>& type,
                                                 int64_t rows,
                                                 std::shared_ptr<arrow::Buffer> bytes) {
  if (type->id() != arrow::Type::FIXED_SIZE_LIST) {
    return arrow::ArrayData::Make(type, rows, {nullptr, std::move(bytes)}, 0);
  }
  const auto& list = static_cast<const arrow::FixedSizeListType&>(*type);
  return arrow::ArrayData::Make(
      type, rows, {nullptr},
      {FromFlatValues(list.value_type(), rows * list.list_size(), std::move(bytes))}, 0);
}

/// `kWidth` is `width` if that is known when compiling, and else 0.
template <int64_t kWidth>
void CopyRows(std::span<const uint8_t* const> rows, int64_t width, uint8_t* out) {
  constexpr int64_t kLine = 64;
  if constexpr (kWidth != 0) width = kWidth;
  const size_t ahead = width <= kLine ? 32 : 4;
  const int64_t prefetched = std::min(width, 16 * kLine);
  for (size_t i = 0; i < rows.size(); ++i, out += width) {
    const uint8_t* later = rows[std::min(i + ahead, rows.size() - 1)];
    for (int64_t at = 0; at < prefetched; at += kLine) __builtin_prefetch(later + at);
    std::memcpy(out, rows[i], width);
  }
}

}  // namespace

Result<BatchPtr> Concatenate(const arrow::RecordBatchVector& batches) {
  return arrow::ConcatenateRecordBatches(batches, Pool());
}

Result<BatchPtr> Gather(const BatchPtr& batch, PoolVector<int64_t> positions) {
  const int64_t count = positions.size();
  const auto indices = std::make_shared<arrow::Int64Array>(count, std::move(positions).ToBuffer());
  arrow::compute::ExecContext context(Pool());
  ARROW_ASSIGN_OR_RAISE(
      const arrow::Datum taken,
      arrow::compute::Take(batch, indices, arrow::compute::TakeOptions::BoundsCheck(), &context));
  return taken.record_batch();
}

int64_t HeldValues::MemoryFor(const arrow::RecordBatch& batch) {
  int64_t bytes = BytesOf(batch);
  for (const auto& column : batch.columns()) {
    if (FlatValuesOf(*column).width > 0) continue;
    bytes += arrow::util::ReferencedBufferSize(*column).ValueOr(0);
  }
  return bytes;
}

Result<HeldValues> HeldValues::Make(const arrow::RecordBatchVector& batches) {
  HeldValues held;
  held.schema_ = batches[0]->schema();
  int64_t bytes = 0;
  for (const BatchPtr& batch : batches) {
    const auto index = static_cast<uint32_t>(held.starts_.size() - 1);
    held.starts_.push_back(held.rows() + batch->num_rows());
    held.batch_at_.resize(CeilDiv(held.rows(), kStride), index);
    bytes += BytesOf(*batch);
  }
  held.row_bytes_ += bytes / held.rows();
  for (int i = 0; i < held.schema_->num_fields(); ++i) {
    Column& column = held.columns_.emplace_back(Column{.width = INT64_MAX});
    for (const BatchPtr& batch : batches) {
      const FlatValues flat = FlatValuesOf(*column.arrays.emplace_back(batch->column(i)));
      column.values.push_back(flat.data);
      column.width = std::min(column.width, flat.width);
    }
    if (column.width > 0 || batches.size() == 1) continue;
    ARROW_ASSIGN_OR_RAISE(auto whole, arrow::Concatenate(column.arrays, Pool()));
    column.arrays = {std::move(whole)};
  }
  return held;
}

Result<BatchPtr> HeldValues::Take(PoolVector<int64_t> positions) const {
  const int64_t count = positions.size();
  PoolVector<uint32_t> batch_of(count);
  for (int64_t i = 0; i < count; ++i) {
    uint32_t batch = batch_at_[positions[i] / kStride];
    while (starts_[batch + 1] <= positions[i]) ++batch;
    batch_of[i] = batch;
  }
  arrow::ArrayVector taken(columns_.size());
  arrow::ArrayVector others;
  arrow::FieldVector other_fields;
  PoolVector<const uint8_t*> rows(count);
  for (int c = 0; c < std::ssize(columns_); ++c) {
    const auto& [width, values, arrays] = columns_[c];
    if (width == 0) {
      others.push_back(arrays[0]);
      other_fields.push_back(schema_->field(c));
      continue;
    }
    for (int64_t i = 0; i < count; ++i) {
      rows[i] = values[batch_of[i]] + (positions[i] - starts_[batch_of[i]]) * width;
    }
    ByteVector bytes(count * width);
    (width == 4 ? CopyRows<4> : width == 8 ? CopyRows<8> : CopyRows<0>)(rows, width, bytes.data());
    taken[c] =
        arrow::MakeArray(FromFlatValues(arrays[0]->type(), count, std::move(bytes).ToBuffer()));
  }
  if (!others.empty()) {
    const BatchPtr whole =
        arrow::RecordBatch::Make(arrow::schema(other_fields), this->rows(), others);
    ARROW_ASSIGN_OR_RAISE(const BatchPtr some, Gather(whole, std::move(positions)));
    int next = 0;
    for (auto& column : taken) column = column ? column : some->column(next++);
  }
  return arrow::RecordBatch::Make(schema_, count, std::move(taken));
}

}  // namespace pennon::job
