#pragma once

#include <arrow/memory_pool.h>

#include "base/memory.h"

namespace pennon::test {

/// The most that `Pool()` holds from now on, beyond what it holds now.
class PeakMemory {
 public:
  /// The pool's own peak cannot be reset, so untouched ballast lifts it to that peak.
  PeakMemory() : ballast_(Pool()->max_memory() - Pool()->bytes_allocated()) {}

  int64_t bytes() const { return Pool()->max_memory() - start_; }

 private:
  const PoolBlock ballast_;
  const int64_t start_ = Pool()->bytes_allocated();
};

}  // namespace pennon::test
