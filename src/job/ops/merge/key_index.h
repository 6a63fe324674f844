#pragma once

#include "job/ops/merge/keys.h"

namespace pennon::job {

/// Finds the numbers of keys: in a plain array if the keys are integers that lie close together, as
/// ids mostly do, and else in a hash table. Once it is built, any threads may search it.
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
  static constexpr uint64_t kNoNumber = UINT64_MAX;

  /// The first slot from `place` on that has this hash's tag, or is empty.
  uint64_t Seek(uint64_t place, uint64_t hash) const;

  /// Fills `by_key_` and gives true, if the keys suit it.
  Result<bool> FillArray(const arrow::RecordBatchVector& batches, Repeats repeats);
  Status FillHashTable(Repeats repeats);

  /// The number of each key from `least_` on, or `kNoNumber`.
  PoolVector<uint64_t> by_key_;
  uint64_t least_ = 0;

  BatchPtr keys_;
  PoolVector<Slot> slots_;
  uint64_t mask_ = 0;
};

}  // namespace pennon::job
