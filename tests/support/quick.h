#pragma once

#include <cstdlib>

namespace pennon::test {

/// Whether exhaustive tests try only a part of their cases, since a sanitizer slows them tenfold.
inline bool Quick() {
  static const bool quick = std::getenv("PENNON_QUICK_TESTS") != nullptr;
  return quick;
}

}  // namespace pennon::test
