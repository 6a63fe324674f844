#include "sql/memory_cap.h"

#include <algorithm>
#include <string>
#include <utility>

#include <arrow/memory_pool.h>

#include "base/memory.h"

namespace pennon::sql {
namespace {

/// An evaluation can take about this much for tables and padding, however few its rows are.
constexpr int64_t kSmallBytes = 64 << 10;

thread_local MemoryCap* current_cap = nullptr;

/// A lower cap would make batches tiny. Below the upper bound, a batch's strings fit the 32-bit
/// offsets of one array.
int64_t Workable(int64_t max_bytes) { return std::clamp<int64_t>(max_bytes, 1 << 20, 1 << 30); }

}  // namespace

class MemoryCap::Counter final : public arrow::MemoryPool {
 public:
  Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override {
    ARROW_RETURN_NOT_OK(Charge(size));
    return Pool()->Allocate(size, alignment, out);
  }

  Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t** data) override {
    ARROW_RETURN_NOT_OK(Charge(size));  // Both blocks exist while the bytes are copied.
    Refund(old_size);
    return Pool()->Reallocate(old_size, size, alignment, data);
  }

  void Free(uint8_t* data, int64_t size, int64_t alignment) override {
    Refund(size);
    Pool()->Free(data, size, alignment);
  }

  int64_t bytes_allocated() const override { return Pool()->bytes_allocated(); }
  int64_t total_bytes_allocated() const override { return Pool()->total_bytes_allocated(); }
  int64_t num_allocations() const override { return Pool()->num_allocations(); }
  std::string backend_name() const override { return Pool()->backend_name(); }

 private:
  static Status Charge(int64_t size) {
    MemoryCap* cap = current_cap;
    if (cap == nullptr) return Status::OK();
    if (size > kSmallBytes && size > cap->bytes_ - cap->held_) return cap->Refuse();
    cap->held_ += size;
    cap->peak_ = std::max(cap->peak_, cap->held_);
    return Status::OK();
  }

  /// The block may have been charged to another cap.
  static void Refund(int64_t size) {
    if (MemoryCap* cap = current_cap) cap->held_ -= std::min(size, cap->held_);
  }
};

MemoryCap::MemoryCap(int64_t bytes) : outer_(std::exchange(current_cap, this)), bytes_(bytes) {}

MemoryCap::~MemoryCap() { current_cap = outer_; }

MemoryCap* MemoryCap::Current() { return current_cap; }

arrow::MemoryPool* MemoryCap::CountingPool() {
  static auto* const pool = new Counter;
  return pool;
}

Status MemoryCap::Check() {
  MemoryCap* cap = current_cap;
  return cap != nullptr && cap->held_ > cap->bytes_ ? cap->Refuse() : Status::OK();
}

Status MemoryCap::Refuse() {
  refused_ = true;
  return Status::OutOfMemory("the rows are too wide to be computed at once");
}

int64_t BatchSizer::RowsWithin(int64_t max_bytes) const {
  const int64_t bytes = row_bytes_;
  // Half the room is left for rows that are wider than the last ones.
  return bytes == 0 ? INT64_MAX : std::max<int64_t>(Workable(max_bytes) / 2 / bytes, 1);
}

Result<int64_t> BatchSizer::Fit(int64_t rows, int64_t max_bytes, const Attempt& attempt) {
  for (int64_t count = std::min(rows, RowsWithin(max_bytes));; count /= 2) {
    MemoryCap cap(count > 1 ? Workable(max_bytes) : MemoryCap::kUnlimited);
    Result<int64_t> done = attempt(count);
    if (!done.ok() && count > 1 && cap.refused()) continue;
    if (done.ok() && *done > 0) {
      // A small peak may be mostly overhead, so it can only lower the estimate.
      const int64_t each = cap.peak() / *done;
      row_bytes_ = cap.peak() > kSmallBytes ? each : std::min(each, row_bytes());
    }
    return done;
  }
}

}  // namespace pennon::sql
