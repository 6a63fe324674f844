#include "base/cache.h"

namespace pennon {

std::shared_ptr<const void> Cache::FindAny(std::string_view key) {
  const std::lock_guard lock(mutex_);
  const auto found = index_.find(key);
  if (found == index_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->value;
}

void Cache::Insert(std::string key, std::shared_ptr<const void> value, int64_t bytes) {
  constexpr int64_t kBookkeeping = 160;
  bytes += kBookkeeping + std::ssize(key);
  std::list<Entry> evicted;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  if (index_.contains(key)) return;
  entries_.push_front({std::move(key), std::move(value), bytes});
  index_.emplace(entries_.front().key, entries_.begin());
  bytes_ += bytes;
  while (bytes_ > capacity_ && entries_.size() > 1) {
    bytes_ -= entries_.back().bytes;
    index_.erase(entries_.back().key);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }
}

int64_t Cache::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace pennon
