#pragma once

#include <algorithm>

#include "base/error.h"

namespace pennon::file {

/// The memory that one read may still take. Running out is a `CapacityError`, and the cure is to
/// ask for fewer rows.
class Allowance {
 public:
  static constexpr int64_t kUnlimited = int64_t{1} << 46;

  /// No compressor makes more of a stored byte.
  static constexpr int64_t kMostExpansion = 1 << 15;

  /// The bytes for a single row, which cannot be cut smaller: all that its columns' stored bytes
  /// could hold, and room for nulls and constants, which take none.
  static int64_t ForOneRow(int64_t stored_bytes) {
    constexpr int64_t kFree = 512 << 20;
    return kFree + kMostExpansion * std::min(stored_bytes, kUnlimited / kMostExpansion);
  }

  /// What a `CapacityError` means if the read was of a single row.
  static Status OneRowIsTooLarge(const Status& status) {
    return Corrupt(status.message(), ", though only one was asked for");
  }

  explicit Allowance(int64_t bytes) : left_(std::min(bytes, kUnlimited)) {}

  /// Call before allocating `count` values of `width` bytes.
  Status Spend(int64_t count, int64_t width = 1) {
    int64_t bytes = 0;
    if (__builtin_mul_overflow(count, width, &bytes) || bytes > left_) {
      return Status::CapacityError("the rows are too large to be read at once");
    }
    left_ -= bytes;
    return Status::OK();
  }

 private:
  int64_t left_;
};

}  // namespace pennon::file
