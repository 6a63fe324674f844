#pragma once

#include <csignal>

namespace pennon::python {

/// While it lives, a second Ctrl-C ends the process. It is for a call on the main thread, which
/// nothing else can end if it hangs in native code. A job is safe from a kill at any moment.
class SecondInterruptKills {
 public:
  SecondInterruptKills();
  SecondInterruptKills(const SecondInterruptKills&) = delete;
  SecondInterruptKills& operator=(const SecondInterruptKills&) = delete;
  ~SecondInterruptKills();

 private:
  struct sigaction previous_ = {};
  bool installed_ = false;
};

}  // namespace pennon::python
