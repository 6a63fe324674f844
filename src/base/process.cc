#include "base/process.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <fstream>

namespace pennon {
namespace {

/// The same for all processes that see each other's ids. `0.` if that is not known.
std::string Neighbourhood() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat space{};
  if (boot.empty() || stat("/proc/self/ns/pid", &space) != 0) return "0.";
  // Machines that were cloned while running share their boot.
  std::string host(256, '\0');
  gethostname(host.data(), host.size() - 1);
  return std::to_string(std::hash<std::string>()(boot + host + std::to_string(space.st_ino))) + ".";
}

}  // namespace

std::string ProcessTag() { return Neighbourhood() + std::to_string(getpid()); }

bool HasEnded(std::string_view tag) {
  const std::string here = Neighbourhood();
  pid_t pid = 0;
  if (here != "0." && tag.starts_with(here))
    std::from_chars(tag.begin() + here.size(), tag.end(), pid);
  return pid > 0 && kill(pid, 0) != 0 && errno == ESRCH;
}

int64_t OpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

}  // namespace pennon
