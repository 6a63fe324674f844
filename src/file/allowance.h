#pragma once

#include <algorithm>

#include "base/error.h"

namespace pennon::file {

/// The memory that one read may still take. Running out is a `CapacityError`, and the cure is to
/// ask for fewer rows.
class Allowance {
 public:
  static constexpr int64_t kUnlimited = int64_t{1} << 46;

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
