// Bounds the memory that SQL takes. The width of a result is not known before it is computed, so an
// evaluation runs under a cap, and is tried again on fewer rows if it reaches the cap.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::sql {

/// While it lives, the expressions that its thread evaluates share `bytes` for their results and
/// intermediate values, and fail with `OutOfMemory` if they need more. A filter does not fail,
/// but evaluates fewer rows at a time. Of nested caps, only the innermost counts.
class MemoryCap {
 public:
  static constexpr int64_t kUnlimited = INT64_MAX;

  explicit MemoryCap(int64_t bytes);
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap();

  /// The calling thread's cap, or null.
  static MemoryCap* Current();

  /// `Pool()`, but it counts against the calling thread's cap. Its buffers may outlive the cap.
  static arrow::MemoryPool* CountingPool();

  /// Fails if the calling thread holds more than its cap. The pool never refuses a small
  /// allocation, because some of Arrow's kernels do not check those.
  static Status Check();

  /// Records that the rows are too many for one evaluation, and returns the error for that.
  Status Refuse();

  int64_t bytes() const { return bytes_; }
  int64_t peak() const { return peak_; }
  bool refused() const { return refused_; }

 private:
  class Counter;

  MemoryCap* const outer_;
  const int64_t bytes_;
  int64_t held_ = 0;
  int64_t peak_ = 0;
  bool refused_ = false;
};

/// Learns how much memory some expressions take for a row, and sizes their batches. Thread-safe.
class BatchSizer {
 public:
  /// Evaluates the expressions on at most the first `count` rows, and returns on how many.
  using Attempt = std::function<Result<int64_t>(int64_t count)>;

  /// Runs `attempt` under a cap of `max_bytes`, on ever fewer of `rows` until they fit. Returns
  /// the result of the last attempt. A single row may take any amount.
  Result<int64_t> Fit(int64_t rows, int64_t max_bytes, const Attempt& attempt);

  /// The number of rows that are likely to fit in `max_bytes`; at least one.
  int64_t RowsWithin(int64_t max_bytes) const;

  /// What a row took lately. 0 if that is too little to matter.
  int64_t row_bytes() const { return row_bytes_; }

 private:
  std::atomic<int64_t> row_bytes_ = 0;
};

}  // namespace pennon::sql
