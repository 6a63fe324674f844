#pragma once

#include <vector>

#include "io/store.h"

namespace pennon::io {

/// Collects reads, then runs them together. Not thread-safe.
class ReadPlan {
 public:
  /// Never waits. `file` and `into` must stay valid until `Run` returns.
  void Add(ReadableFile& file, int64_t offset, MutableBytes into) {
    if (!into.empty()) reads_.push_back({&file, offset, {into.data(), std::ssize(into)}});
  }

  /// Joins neighbouring reads into one request that fills each destination directly. Requests that
  /// need no waiting run on this thread, and the others in parallel. Leaves the plan empty.
  Status Run();

 private:
  struct Read {
    ReadableFile* file;
    int64_t offset;
    Target target;
  };

  std::vector<Read> reads_;
};

}  // namespace pennon::io
