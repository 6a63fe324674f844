#include "base/fork_safe_mutex.h"

#include <pthread.h>

#include <unordered_set>

namespace pennon {
namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<std::mutex*> members;
};

Registry& Mutexes();

void LockAll() {
  Mutexes().mutex.lock();
  for (std::mutex* member : Mutexes().members) member->lock();
}

void UnlockAll() {
  for (std::mutex* member : Mutexes().members) member->unlock();
  Mutexes().mutex.unlock();
}

Registry& Mutexes() {
  static Registry* const registry = [] {
    pthread_atfork(LockAll, UnlockAll, UnlockAll);
    return new Registry;
  }();
  return *registry;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(Mutexes().mutex);
  Mutexes().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(Mutexes().mutex);
  Mutexes().members.erase(this);
}

}  // namespace pennon
