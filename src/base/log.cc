#include "base/log.h"

#include <memory>
#include <mutex>

#include "base/fork_safe_mutex.h"

namespace pennon {
namespace {

struct SharedSink {
  ForkSafeMutex mutex;
  std::shared_ptr<const LogSink> sink;
};

/// Never destroyed, since a thread may log while the process exits.
SharedSink& TheSink() {
  static auto* const shared = new SharedSink;
  return *shared;
}

}  // namespace

void SetLogSink(LogSink sink) {
  auto shared = sink ? std::make_shared<const LogSink>(std::move(sink)) : nullptr;
  const std::lock_guard lock(TheSink().mutex);
  TheSink().sink.swap(shared);
}

void WriteLog(LogLevel level, std::string_view message) {
  std::unique_lock lock(TheSink().mutex);
  const std::shared_ptr<const LogSink> sink = TheSink().sink;
  lock.unlock();
  if (sink) (*sink)(level, message);
}

}  // namespace pennon
