// Between statuses and Python's exceptions.
#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <memory>
#include <type_traits>

#include <arrow/result.h>
#include <nanobind/nanobind.h>

#include "pennon/callee.h"
#include "pennon/stop.h"

namespace pennon::python {

namespace nb = nanobind;

/// Messages quote stored names, which may be any bytes.
nb::object Text(std::string_view text);

/// Raises the Python exception that the status carries, or else the one for its kind. Needs the
/// GIL.
[[noreturn]] void Raise(const arrow::Status& status);

/// For an exception that came too late to stop a commit, and so must not hide its result: Ctrl-C
/// strikes again, and any other is printed as coming from `origin`.
void RaiseLater(const arrow::Status& status, const char* origin);

/// A status that carries `error` through C++, to be raised again as it is. The other
/// arguments matter only for a call of a transform.
arrow::Status Carry(nb::python_error error, CallFailure::Kind kind = CallFailure::Kind::kTransform,
                    double retry_after = 0);

inline void Unwrap(const arrow::Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Unwrap(result.status());
  return *std::move(result);
}

/// Makes a call that takes the GIL. Python ends a daemon thread that does so during shutdown, by an
/// unwinding that our callers would not survive, so such a thread waits here instead.
template <typename Call>
auto ParkAtShutdown(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

/// Takes the GIL back.
void Resume(PyThreadState* thread);

/// Calls into the engine without the GIL, and raises its failure.
template <typename Work>
auto Released(const Work& work) {
  return Unwrap([&] {
    const std::unique_ptr<PyThreadState, decltype(&Resume)> released(PyEval_SaveThread(), Resume);
    return work();
  }());
}

/// Calls into Python from any thread, and carries its exception.
template <typename Work>
auto Acquired(const Work& work) -> decltype(work()) {
  const PyGILState_STATE state = ParkAtShutdown(PyGILState_Ensure);
  const std::unique_ptr<const PyGILState_STATE, void (*)(const PyGILState_STATE*)> release(
      &state, [](const PyGILState_STATE* held) { PyGILState_Release(*held); });
  try {
    return ParkAtShutdown(work);
  } catch (nb::python_error& error) {
    return Carry(std::move(error));
  }
}

/// Runs Python's signal handlers, so that Ctrl-C ends an operation. It acts only on the thread that
/// made it, and only a few times a second.
StopCheck Interrupts();

template <typename Options>
Options Interruptible(Options options) {
  options.stop = Interrupts();
  return options;
}

}  // namespace pennon::python
