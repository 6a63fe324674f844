// A fuzz target, apart from what drives it: libFuzzer, or the test that replays known inputs.
#pragma once

#include <random>
#include <source_location>
#include <vector>

#include "base/bytes.h"

namespace pennon::fuzz {

/// The choices of a mutation that knows its input's format.
struct Mutator {
  size_t Below(size_t limit) { return random() % limit; }

  std::minstd_rand random;
  /// Changes bytes blindly.
  void (*scramble)(std::string& bytes);
};

struct Target {
  std::string_view name;
  /// Returns whether the input was accepted, and aborts if the code breaks its contract.
  bool (*run)(Bytes input);
  /// Inputs that `run` accepts.
  std::vector<std::string> (*seeds)();
  /// Optional. Returns false, with the input unchanged, if it does not have the format.
  bool (*mutate)(std::string& input, Mutator& mutator) = nullptr;
};

/// The targets that are linked into this program.
std::vector<Target>& Targets();

struct Registration {
  explicit Registration(Target target) noexcept { Targets().push_back(target); }
};

/// Also holds the target to the cap on memory.
bool Run(const Target& target, Bytes input);

/// Aborts with `what`, unless the condition holds.
void Require(bool condition, std::string_view what,
             std::source_location where = std::source_location::current());
void Require(const Status& status, std::source_location where = std::source_location::current());

template <typename T>
T Must(Result<T> result, std::source_location where = std::source_location::current()) {
  Require(result.status(), where);
  return std::move(result).ValueUnsafe();
}

/// Whether stored bytes were accepted. A refusal must be corrupt data whose message holds `file`,
/// or something unsupported.
bool Accepted(const Status& status, std::string_view file = "",
              std::source_location where = std::source_location::current());

}  // namespace pennon::fuzz
