#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/fork_safe_mutex.h"

namespace pennon {

/// Keeps the most recently used values, up to a total size. Thread-safe. A key must always be used
/// with the same type.
class Cache {
 public:
  explicit Cache(int64_t capacity) : capacity_(capacity) {}

  /// Null if it is not there.
  template <typename T>
  std::shared_ptr<const T> Find(std::string_view key) {
    return std::static_pointer_cast<const T>(FindAny(key));
  }

  /// The newest value stays even if it alone is over the capacity: it is about to be used.
  void Insert(std::string key, std::shared_ptr<const void> value, int64_t bytes);

  int64_t bytes() const;

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const void> value;
    int64_t bytes;
  };

  std::shared_ptr<const void> FindAny(std::string_view key);

  const int64_t capacity_;
  mutable ForkSafeMutex mutex_;
  std::list<Entry> entries_;  // The most recently used comes first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> index_;
  int64_t bytes_ = 0;
};

}  // namespace pennon
