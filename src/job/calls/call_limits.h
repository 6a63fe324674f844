// How many calls a job makes at once, how often, and how long it waits after a passing failure.
#pragma once

#include <chrono>
#include <optional>

namespace pennon::job {

using CallClock = std::chrono::steady_clock;

/// Anything longer than a year counts as a year.
CallClock::duration ToDuration(double seconds);

/// The limits of the whole job.
struct CallLimits {
  int concurrency = 1;
  /// The threads for `prepare`; 0 for all the cores of the process.
  int prepare_concurrency = 0;
  int retries = 0;
  /// In seconds, and in calls a second.
  std::optional<double> timeout;
  std::optional<double> rate_limit;
};

/// The wait before a call's retry, which is numbered from 0. It doubles each time, and is drawn at
/// random so that calls which failed together do not come back together. There is none if the
/// service has asked for more than an hour.
std::optional<CallClock::duration> Backoff(int retry, double retry_after);

/// Spaces calls evenly. Not thread-safe.
class RateLimiter {
 public:
  /// It holds for the next call too, which must then wait for the interval after the last.
  void SetRate(double calls_per_second) { interval_ = ToDuration(1 / calls_per_second); }

  CallClock::time_point next() const { return last_ + interval_; }
  void NoteCall(CallClock::time_point now);

 private:
  CallClock::duration interval_{};
  CallClock::time_point last_ = CallClock::time_point::min();
};

}  // namespace pennon::job
