#include "base/cgroup.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "pennon/limits.h"

namespace pennon {
namespace {

/// The next number, or nothing for `max`, -1 or a missing file.
std::optional<int64_t> NextLimit(std::istream& file) {
  int64_t number = 0;
  return file >> number && number > 0 ? std::optional(number) : std::nullopt;
}

std::optional<int64_t> LimitIn(const std::string& path) {
  std::ifstream file(path);
  return NextLimit(file);
}

void Tighten(std::optional<int64_t>& limit, std::optional<int64_t> other) {
  if (other) limit = std::min(limit.value_or(*other), *other);
}

std::optional<int64_t> CoresFor(std::optional<int64_t> quota, std::optional<int64_t> period) {
  return quota && period ? std::optional((*quota - 1) / *period + 1) : std::nullopt;
}

void TightenBy(const std::string& group, CgroupLimits& limits) {
  std::ifstream quota_and_period(group + "/cpu.max");
  const std::optional<int64_t> quota = NextLimit(quota_and_period);
  Tighten(limits.cores, CoresFor(quota, NextLimit(quota_and_period)));
  Tighten(limits.cores,
          CoresFor(LimitIn(group + "/cpu.cfs_quota_us"), LimitIn(group + "/cpu.cfs_period_us")));
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    Tighten(limits.memory_bytes, LimitIn(group + name));
  }
}

}  // namespace

CgroupLimits CgroupLimits::Read(const std::string& root) {
  CgroupLimits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is `id:controllers:path`. A container may see its own group at the top of the mount.
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string mount = root + "/sys/fs/cgroup/" + line.substr(first + 1, second - first - 1);
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      TightenBy(mount + path, limits);
      if (path.find('/') == std::string::npos) break;
    }
  }
  return limits;
}

int64_t AvailableMemory() {
  static const int64_t bytes =
      std::min<int64_t>(CgroupLimits::Read().memory_bytes.value_or(INT64_MAX),
                        sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return bytes;
}

int64_t DefaultMemoryLimit() {
  constexpr int64_t kMost = int64_t{1} << 30;
  constexpr int64_t kLeast = int64_t{16} << 20;
  return std::clamp(AvailableMemory() / 4, kLeast, kMost);
}

}  // namespace pennon
