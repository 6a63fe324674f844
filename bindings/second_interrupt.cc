#include "second_interrupt.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <string_view>

namespace pennon::python {
namespace {

using InterruptClock = std::chrono::steady_clock;

std::atomic<void (*)(int)> pythons_handler;
constinit std::atomic<InterruptClock::time_point> first_interrupt =
    InterruptClock::time_point::max();

void OnInterrupt(int number) {
  // A wrapper such as `timeout` passes on a signal that the terminal has sent to both.
  constexpr auto kSameKeystroke = std::chrono::milliseconds(100);
  constexpr std::string_view kMessage = "\nThe transform does not return; ending the process.\n";
  const auto now = InterruptClock::now();
  auto first = InterruptClock::time_point::max();
  if (first_interrupt.compare_exchange_strong(first, now) || now < first + kSameKeystroke) {
    return pythons_handler.load()(number);
  }
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

}  // namespace

SecondInterruptKills::SecondInterruptKills() {
  sigaction(SIGINT, nullptr, &previous_);
  const auto handler = previous_.sa_handler;
  if (handler == SIG_DFL || handler == SIG_IGN || handler == OnInterrupt ||
      (previous_.sa_flags & SA_SIGINFO) != 0) {
    return;
  }
  pythons_handler = handler;
  first_interrupt = InterruptClock::time_point::max();
  struct sigaction own = previous_;
  own.sa_handler = OnInterrupt;
  installed_ = sigaction(SIGINT, &own, nullptr) == 0;
}

SecondInterruptKills::~SecondInterruptKills() {
  struct sigaction now = {};
  // The call may have set a handler of its own.
  if (installed_ && sigaction(SIGINT, nullptr, &now) == 0 && now.sa_handler == OnInterrupt) {
    sigaction(SIGINT, &previous_, nullptr);
  }
}

}  // namespace pennon::python
