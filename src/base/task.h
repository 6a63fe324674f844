// Work on shared threads that cannot deadlock or outlive its owner: whoever waits for a task that
// has not started runs it, and destroying a task cancels it or waits for it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <new>

#include "base/error.h"

namespace pennon {

/// Where a task may run, besides on the thread that waits for it.
enum class Threads : uint8_t {
  /// Nowhere: the work is too small to be worth a hand-over.
  kNone,
  /// One thread for each core.
  kCompute,
  /// Many threads, for work that waits on a store.
  kWaiting,
};

/// The cores that this process may use.
int Cores();

/// Calls `work`, and reports a failed allocation as a status.
template <typename Work>
auto CatchOutOfMemory(Work&& work) -> decltype(work()) {
  try {
    return std::forward<Work>(work)();
  } catch (const std::bad_alloc&) {
    return Status::OutOfMemory("out of memory");
  }
}

/// Tasks start in the order of their creation, and one made inside another takes that one's place
/// in line. So the reads for a scan's lowest rows go first.
class Task {
 public:
  Task(Threads threads, std::function<Status()> work);
  Task(Task&&) noexcept = default;
  Task& operator=(Task&&) = delete;
  ~Task();

  bool done() const;
  /// Call at most once.
  Status Wait();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Calls `work` for 0 to `count - 1`, on the calling thread and up to `width - 1` others. Stops
/// starting calls at the first failure, and returns it.
Status ParallelFor(Threads threads, int64_t count, int width,
                   const std::function<Status(int64_t)>& work);

/// Tasks whose results are taken in order, bounded in number and in bytes. Not thread-safe.
template <typename T>
class TaskQueue {
 public:
  TaskQueue(int max_tasks, int64_t max_bytes) : max_tasks_(max_tasks), max_bytes_(max_bytes) {}

  /// An empty queue admits anything, so that a small budget slows work down but never stops it.
  bool HasRoom(int64_t bytes) const {
    return empty() || (std::ssize(items_) < max_tasks_ && bytes_ + bytes <= max_bytes_);
  }

  void Push(Threads threads, int64_t bytes, std::function<Result<T>()> work) {
    auto value = std::make_unique<T>();
    Task task(threads, [to = value.get(), work = std::move(work)] { return work().Value(to); });
    items_.push_back({bytes, std::move(value), std::move(task)});
    bytes_ += bytes;
  }

  bool empty() const { return items_.empty(); }
  int64_t bytes() const { return bytes_; }
  /// Whether `Pop` would return at once.
  bool ready() const { return !empty() && items_.front().task.done(); }

  Result<T> Pop() {
    Item item = std::move(items_.front());
    items_.pop_front();
    bytes_ -= item.bytes;
    ARROW_RETURN_NOT_OK(item.task.Wait());
    return std::move(*item.value);
  }

 private:
  struct Item {
    int64_t bytes;
    std::unique_ptr<T> value;
    Task task;  // Declared last, so that it ends before the value that it writes to.
  };

  const int max_tasks_;
  const int64_t max_bytes_;
  std::deque<Item> items_;
  int64_t bytes_ = 0;
};

}  // namespace pennon
