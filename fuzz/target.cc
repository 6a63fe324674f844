#include "target.h"

#include <cstdio>
#include <cstdlib>

#include <arrow/memory_pool.h>

#include "base/memory.h"

namespace pennon::fuzz {

std::vector<Target>& Targets() {
  static std::vector<Target> targets;
  return targets;
}

bool Run(const Target& target, Bytes input) {
  constexpr int64_t kMostBytes = int64_t{2} << 30;
  const bool accepted = target.run(input);
  Require(Pool()->max_memory() <= kMostBytes, "the input took more than 2 GiB");
  return accepted;
}

void Require(bool condition, std::string_view what, std::source_location where) {
  if (condition) return;
  std::fprintf(stderr, "%s:%u: broken contract: %s\n", where.file_name(), where.line(),
               std::string(what).c_str());
  std::abort();
}

void Require(const Status& status, std::source_location where) {
  if (!status.ok()) Require(false, status.ToString(), where);
}

bool Accepted(const Status& status, std::string_view file, std::source_location where) {
  if (status.ok()) return true;
  const bool names_file = status.message().find(file) != std::string::npos;
  const ErrorKind kind = KindOf(status);
  if (kind != ErrorKind::kUnsupported && (kind != ErrorKind::kCorruptData || !names_file)) {
    Require(status, where);
  }
  return false;
}

}  // namespace pennon::fuzz
