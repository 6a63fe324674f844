// Open addressing with linear probing. A large table misses the caches at every step, so each step
// is taken for a group of keys at once, and prefetches for the next.

#include "job/ops/merge/key_index.h"

#include <array>
#include <bit>

#include "job/ops/merge/key_bytes.h"

namespace pennon::job {
namespace {

constexpr int64_t kGroup = 64;

}  // namespace

int64_t KeyIndex::MemoryFor(const arrow::RecordBatch& keys) {
  return 2 * BytesOf(keys) + 3 * int64_t{sizeof(Slot)} * keys.num_rows();
}

uint64_t KeyIndex::Seek(uint64_t place, uint64_t hash) const {
  for (;; ++place) {
    const Slot slot = slots_.data()[place &= mask_];
    if (slot.row == kNoRow || slot.tag == hash >> 32) return place;
  }
}

Result<KeyIndex> KeyIndex::Build(arrow::RecordBatchVector batches, Repeats repeats) {
  KeyIndex index;
  ARROW_ASSIGN_OR_RAISE(index.keys_, Concatenate(std::exchange(batches, {})));
  const int64_t rows = index.keys_->num_rows();
  if (rows >= kNoRow) return Status::CapacityError("too many keys for one hash table");
  index.mask_ = std::bit_ceil(static_cast<uint64_t>(rows + rows / 2 + 1)) - 1;
  index.slots_.Fill(static_cast<int64_t>(index.mask_ + 1), {0, kNoRow});
  Slot* const slots = index.slots_.data();
  const KeyBytes keys(*index.keys_);
  std::array<uint64_t, kGroup> hashes{};
  for (int64_t first = 0; first < rows; first += kGroup) {
    const int64_t count = std::min(kGroup, rows - first);
    for (int64_t i = 0; i < count; ++i) {
      hashes[i] = keys.Hash(first + i);
      __builtin_prefetch(slots + (hashes[i] & index.mask_), 1);
    }
    for (int64_t i = 0; i < count; ++i) {
      uint64_t place = index.Seek(hashes[i], hashes[i]);
      while (slots[place].row != kNoRow && !keys.Equal(slots[place].row, keys, first + i)) {
        place = index.Seek(place + 1, hashes[i]);
      }
      if (slots[place].row == kNoRow) {
        slots[place] = {static_cast<uint32_t>(hashes[i] >> 32), static_cast<uint32_t>(first + i)};
      } else if (repeats == Repeats::kRefuse) {
        return Status::Invalid("the source has the key ", DescribeKey(*index.keys_, first + i),
                               " more than once");
      }
    }
  }
  return index;
}

void KeyIndex::Find(const arrow::RecordBatch& keys, Pairs& matches) const {
  const Slot* const slots = slots_.data();
  const KeyBytes own(*keys_);
  const KeyBytes wanted(keys);
  const auto own_numbers = NumbersOf(*keys_);
  const auto numbers = NumbersOf(keys);
  std::array<uint64_t, kGroup> hashes{};
  std::array<uint64_t, kGroup> places{};
  for (int64_t first = 0; first < keys.num_rows(); first += kGroup) {
    const int64_t count = std::min(kGroup, keys.num_rows() - first);
    for (int64_t i = 0; i < count; ++i) {
      hashes[i] = wanted.Hash(first + i);
      __builtin_prefetch(slots + (hashes[i] & mask_));
    }
    for (int64_t i = 0; i < count; ++i) {
      places[i] = Seek(hashes[i], hashes[i]);
      if (const uint32_t row = slots[places[i]].row; row != kNoRow) {
        own.Prefetch(row);
        __builtin_prefetch(&own_numbers[row]);
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      uint64_t place = places[i];
      while (slots[place].row != kNoRow && !own.Equal(slots[place].row, wanted, first + i)) {
        place = Seek(place + 1, hashes[i]);
      }
      if (slots[place].row != kNoRow)
        matches.Push({own_numbers[slots[place].row], numbers[first + i]});
    }
  }
}

}  // namespace pennon::job
