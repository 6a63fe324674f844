#pragma once

#include <mutex>

namespace pennon {

/// A mutex that no other thread holds at the moment of a `fork`, so that the child can go on using
/// what it guards. Never hold two of these at once.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();
};

}  // namespace pennon
