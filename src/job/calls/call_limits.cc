#include "job/calls/call_limits.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"

namespace pennon::job {

CallClock::duration ToDuration(double seconds) {
  constexpr double kYear = 365 * 86400;
  return std::chrono::ceil<CallClock::duration>(
      std::chrono::duration<double>(std::min(seconds, kYear)));
}

std::optional<CallClock::duration> Backoff(int retry, double retry_after) {
  constexpr double kFirstSeconds = 0.5;
  constexpr double kMostSeconds = 60;
  constexpr double kMostAskedFor = 3600;
  if (retry_after > kMostAskedFor) return std::nullopt;
  const double most = std::min(std::ldexp(kFirstSeconds, retry), kMostSeconds);
  const double jitter = most / 2 * std::ldexp(static_cast<double>(RandomNumber()), -64);
  return ToDuration(std::max(most / 2, retry_after) + jitter);
}

void RateLimiter::NoteCall(CallClock::time_point now) {
  // A thread that wakes a little late must not lower the rate. Idle time is not saved up.
  constexpr auto kLateness = std::chrono::milliseconds(5);
  last_ = std::max(next(), now - kLateness);
}

}  // namespace pennon::job
