// The limits that a container puts on this process, through Linux's control groups.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pennon {

/// The tightest of those on the process's own group and the groups above it.
struct CgroupLimits {
  /// Reads either version of the interface. `root` precedes `/proc` and `/sys`.
  static CgroupLimits Read(const std::string& root = "");

  /// Rounded up.
  std::optional<int64_t> cores;
  std::optional<int64_t> memory_bytes;
};

/// The machine's memory, or the container's limit if that is less.
int64_t AvailableMemory();

}  // namespace pennon
