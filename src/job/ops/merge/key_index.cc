// The hash table uses open addressing with linear probing. A large table misses the caches at every
// step, so each step is taken for a group of keys at once, and prefetches for the next.

#include "job/ops/merge/key_index.h"

#include <array>
#include <bit>

#include "job/ops/merge/key_bytes.h"

namespace pennon::job {
namespace {

constexpr int64_t kGroup = 64;

Status Repeated(const arrow::RecordBatch& keys, int64_t row) {
  return Status::Invalid("the source has the key ", DescribeKey(keys, row), " more than once");
}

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
  ARROW_ASSIGN_OR_RAISE(const bool is_array, index.FillArray(batches, repeats));
  if (is_array) return index;
  ARROW_ASSIGN_OR_RAISE(index.keys_, Concatenate(std::exchange(batches, {})));
  ARROW_RETURN_NOT_OK(index.FillHashTable(repeats));
  return index;
}

Result<bool> KeyIndex::FillArray(const arrow::RecordBatchVector& batches, Repeats repeats) {
  if (!KeyBytes(*batches[0]).is_word()) return false;
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  uint64_t rows = 0;
  for (const BatchPtr& batch : batches) {
    const KeyBytes keys(*batch);
    for (int64_t i = 0, count = batch->num_rows(); i < count; ++i) {
      least = std::min(least, keys.Word(i));
      most = std::max(most, keys.Word(i));
    }
    rows += batch->num_rows();
  }
  // The array then takes no more memory than the hash table would.
  if (rows == 0 || (most - least) / 4 >= rows) return false;
  least_ = least;
  by_key_.Fill(static_cast<int64_t>(most - least + 1), kNoNumber);
  uint64_t* const by_key = by_key_.data();
  for (const BatchPtr& batch : batches) {
    const KeyBytes keys(*batch);
    const auto numbers = NumbersOf(*batch);
    for (int64_t i = 0, count = batch->num_rows(); i < count; ++i) {
      __builtin_prefetch(by_key + (keys.Word(std::min(i + kGroup, count - 1)) - least), 1);
      uint64_t& number = by_key[keys.Word(i) - least];
      if (number == kNoNumber) {
        number = numbers[i];
      } else if (repeats == Repeats::kRefuse) {
        return Repeated(*batch, i);
      }
    }
  }
  return true;
}

Status KeyIndex::FillHashTable(Repeats repeats) {
  const int64_t rows = keys_->num_rows();
  if (rows >= kNoRow) return Status::CapacityError("too many keys for one hash table");
  mask_ = std::bit_ceil(static_cast<uint64_t>(rows + rows / 2 + 1)) - 1;
  slots_.Fill(static_cast<int64_t>(mask_ + 1), {0, kNoRow});
  Slot* const slots = slots_.data();
  const KeyBytes keys(*keys_);
  std::array<uint64_t, kGroup> hashes{};
  for (int64_t first = 0; first < rows; first += kGroup) {
    const int64_t count = std::min(kGroup, rows - first);
    for (int64_t i = 0; i < count; ++i) {
      hashes[i] = keys.Hash(first + i);
      __builtin_prefetch(slots + (hashes[i] & mask_), 1);
    }
    for (int64_t i = 0; i < count; ++i) {
      uint64_t place = Seek(hashes[i], hashes[i]);
      while (slots[place].row != kNoRow && !keys.Equal(slots[place].row, keys, first + i)) {
        place = Seek(place + 1, hashes[i]);
      }
      if (slots[place].row == kNoRow) {
        slots[place] = {static_cast<uint32_t>(hashes[i] >> 32), static_cast<uint32_t>(first + i)};
      } else if (repeats == Repeats::kRefuse) {
        return Repeated(*keys_, first + i);
      }
    }
  }
  return Status::OK();
}

void KeyIndex::Find(const arrow::RecordBatch& keys, Pairs& matches) const {
  const KeyBytes wanted(keys);
  const auto numbers = NumbersOf(keys);
  if (!keys_) {
    const std::span<const uint64_t> by_key = by_key_;
    for (int64_t i = 0, count = keys.num_rows(); i < count; ++i) {
      const uint64_t place = wanted.Word(i) - least_;
      if (place < by_key.size() && by_key[place] != kNoNumber)
        matches.Push({by_key[place], numbers[i]});
    }
    return;
  }
  const Slot* const slots = slots_.data();
  const KeyBytes own(*keys_);
  const auto own_numbers = NumbersOf(*keys_);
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
