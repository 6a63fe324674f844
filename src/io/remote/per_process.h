#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <set>

namespace pennon::io {

/// The one `T` of this process. A forked child gets a new one and never touches its parent's, whose
/// connections and locks are not its own. None is ever destroyed, so threads may use it at exit.
template <typename T>
T& PerProcess() {
  struct Owned {
    pid_t process = getpid();
    T value;
  };
  static std::atomic<Owned*> current = nullptr;
  Owned* seen = current;
  if (seen != nullptr && seen->process == getpid()) return seen->value;
  auto fresh = std::make_unique<Owned>();
  return current.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
}

/// Thread-safe.
template <typename T>
class SharedSet {
 public:
  bool Contains(const T& value) {
    const std::lock_guard lock(mutex_);
    return values_.contains(value);
  }
  void Add(const T& value) {
    const std::lock_guard lock(mutex_);
    values_.insert(value);
  }

 private:
  std::mutex mutex_;
  std::set<T> values_;
};

}  // namespace pennon::io
