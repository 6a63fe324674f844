#pragma once

#include <vector>

#include "base/error.h"
#include "base/memory.h"

namespace pennon::job {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

/// A copy, in one piece, of batches that have one schema.
Result<BatchPtr> Concatenate(const arrow::RecordBatchVector& batches);
/// The rows at these positions.
Result<BatchPtr> Gather(const BatchPtr& batch, PoolVector<int64_t> positions);

/// Batches of one schema in memory, whose rows are taken in any order. Thread-safe.
///
/// Numbers and vectors without nulls stay where they are. Other columns are copied into one array
/// each, since Arrow takes rows only from one.
class HeldValues {
 public:
  /// The memory that `batch` will take, at the most.
  static int64_t MemoryFor(const arrow::RecordBatch& batch);

  /// There is at least one batch, and none is empty.
  static Result<HeldValues> Make(const arrow::RecordBatchVector& batches);

  int64_t rows() const { return starts_.back(); }
  int64_t row_bytes() const { return row_bytes_; }

  Result<BatchPtr> Take(PoolVector<int64_t> positions) const;

 private:
  struct Column {
    /// If the rows have one width: that, and the values of each batch.
    int64_t width = 0;
    std::vector<const uint8_t*> values;
    /// The batches' arrays if the rows have one width, and else their concatenation.
    arrow::ArrayVector arrays;
  };

  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Column> columns_;
  /// Each batch's first row, and then the number of all rows.
  std::vector<int64_t> starts_ = {0};
  /// The batch that has each row whose position is a multiple of `kStride`.
  std::vector<uint32_t> batch_at_;
  int64_t row_bytes_ = 1;
};

}  // namespace pennon::job
