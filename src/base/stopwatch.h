#pragma once

#include <chrono>
#include <utility>

namespace pennon {

class Stopwatch {
 public:
  /// The seconds since the start or the last lap.
  double Lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  }

  double Elapsed() const { return Stopwatch(*this).Lap(); }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace pennon
