#include "base/task.h"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <arrow/util/thread_pool.h>

#include "base/cgroup.h"

namespace pennon {
namespace {

using arrow::internal::ThreadPool;

/// A job on an object store has up to 32 tasks, and each may have three requests under way.
constexpr int kWaitingThreads = 128;

/// The place in line of the task that this thread is running.
thread_local std::optional<int32_t> current_ticket;

int32_t NextTicket() {
  static std::atomic<int32_t> next = 0;
  return current_ticket ? *current_ticket : next++;
}

/// Pools of our own, since a transform may itself wait for Arrow's. They start threads on demand,
/// start afresh after a fork, and are left running at exit.
const std::shared_ptr<ThreadPool>* Leak(int threads) {
  return new std::shared_ptr(ThreadPool::MakeEternal(threads).ValueOrDie());
}

ThreadPool& PoolOf(Threads threads) {
  static const auto* const compute = Leak(Cores());
  static const auto* const waiting = Leak(std::max(kWaitingThreads, Cores()));
  return **(threads == Threads::kCompute ? compute : waiting);
}

/// A task that its waiter ran still has an entry in a pool, and Arrow wraps each entry in tracing
/// that crashes once its statics are gone. The wait is bounded, since abandoned work may never end.
void DrainAtExit() {
  for (int waits = 0; waits < 1000; ++waits) {
    if (PoolOf(Threads::kCompute).GetNumTasks() + PoolOf(Threads::kWaiting).GetNumTasks() == 0)
      break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

int Cores() {
  static const int cores = static_cast<int>(std::clamp<int64_t>(
      ThreadPool::DefaultCapacity(), 1, CgroupLimits::Read().cores.value_or(INT32_MAX)));
  return cores;
}

struct Task::State {
  bool Claim() { return !claimed.exchange(true); }

  void Run() {
    const auto outer = std::exchange(current_ticket, ticket);
    status = CatchOutOfMemory(work);
    work = nullptr;
    current_ticket = outer;
    {
      const std::lock_guard lock(mutex);
      done = true;
    }
    finished.notify_all();
  }

  void AwaitDone() {
    std::unique_lock lock(mutex);
    finished.wait(lock, [&] { return done.load(); });
  }

  std::function<Status()> work;
  const int32_t ticket = NextTicket();
  /// The one whose threads may run it; 0 if only its waiter may.
  pid_t process = 0;
  Status status;
  std::atomic<bool> claimed = false;
  std::atomic<bool> done = false;
  std::mutex mutex;
  std::condition_variable finished;
};

Task::Task(Threads threads, std::function<Status()> work) : state_(std::make_shared<State>()) {
  state_->work = std::move(work);
  if (threads == Threads::kNone) return;
  state_->process = getpid();
  // If no thread can be had, the waiter does the work.
  ARROW_UNUSED(PoolOf(threads).Spawn({.priority = state_->ticket}, [state = state_] {
    if (state->Claim()) state->Run();
  }));
  // The first spawn makes those statics, and what is registered later runs earlier.
  [[maybe_unused]] static const int registered = std::atexit(DrainAtExit);
}

Task::~Task() {
  if (!state_) return;
  if (state_->Claim()) {
    state_->work = nullptr;
  } else if (!done() && state_->process == getpid()) {
    // A forked child lacks the thread that would end it.
    state_->AwaitDone();
  }
}

bool Task::done() const { return state_->done; }

Status Task::Wait() {
  if (state_->process != 0 && state_->process != getpid()) {
    // The thread that ran it, or that held a lock which it needs, is not in this process.
    return Status::Invalid("this work began before a fork, and only the parent can finish it");
  }
  if (state_->Claim()) state_->Run();
  state_->AwaitDone();
  return std::move(state_->status);
}

Status ParallelFor(Threads threads, int64_t count, int width,
                   const std::function<Status(int64_t)>& work) {
  std::atomic<int64_t> next = 0;
  const auto drain = [&] {
    for (int64_t i = next++; i < count; i = next++) {
      if (Status status = work(i); !status.ok()) {
        next = count;
        return status;
      }
    }
    return Status::OK();
  };
  std::vector<Task> helpers;
  for (int64_t i = 1; i < std::min<int64_t>(width, count); ++i) {
    helpers.emplace_back(threads, drain);
  }
  Status status = drain();
  for (Task& helper : helpers) status &= helper.Wait();
  return status;
}

}  // namespace pennon
