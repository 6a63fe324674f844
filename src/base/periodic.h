#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace pennon {

/// Starts a thread that calls `work` after each `period`, until the thread is destroyed.
inline std::jthread RunPeriodically(std::chrono::milliseconds period, std::function<void()> work) {
  return std::jthread([period, work = std::move(work)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any ended;
    while (!ended.wait_for(lock, stop, period, [&] { return stop.stop_requested(); })) work();
  });
}

}  // namespace pennon
