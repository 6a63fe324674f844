#pragma once

#include "job/ops/merge/keys.h"

namespace pennon::job {

/// A hash table from keys to their numbers. Once it is built, any threads may search it.
class KeyIndex {
 public:
  enum class Repeats : bool { kRefuse, kKeepFirst };

  /// About the memory that an index of these keys takes, while it is built.
  static int64_t MemoryFor(const arrow::RecordBatch& keys);

  /// `batches` are in the form of `keys.h`, and there is at least one. A key that is refused as a
  /// repeat is named as the source's.
  static Result<KeyIndex> Build(arrow::RecordBatchVector batches, Repeats repeats);

  /// For each of `keys` that it has, appends a pair of its own number and the one in `keys`.
  void Find(const arrow::RecordBatch& keys, Pairs& matches) const;

 private:
  /// The upper half of a key's hash, and its row in `keys_`.
  struct Slot {
    uint32_t tag;
    uint32_t row;
  };
  static constexpr uint32_t kNoRow = UINT32_MAX;

  /// The first slot from `place` on that has this hash's tag, or is empty.
  uint64_t Seek(uint64_t place, uint64_t hash) const;

  BatchPtr keys_;
  PoolVector<Slot> slots_;
  uint64_t mask_ = 0;
};

}  // namespace pennon::job
