#include "errors.h"

#include <chrono>
#include <thread>

#include "pennon/error.h"

namespace pennon::python {
namespace {

constexpr std::string_view kCarriedMessage = "Python raised an exception";

/// Applies a function of `pennon._safe_text`. Pennon's own exceptions do that for themselves.
nb::object SafeText(const char* function, nb::handle text) {
  return nb::module_::import_("pennon._safe_text").attr(function)(text);
}

struct CarriedError final : CallFailure {
  static constexpr const char* kTypeId = "pennon::python::CarriedError";

  CarriedError(nb::python_error raised, Kind kind, double retry_after)
      : CallFailure(kind, retry_after), error(std::move(raised)) {
    const nb::object format = nb::module_::import_("traceback").attr("format_exception_only");
    const nb::object text = nb::str("").attr("join")(format(error.value())).attr("strip")();
    // A job stores the summary of each row that failed.
    const nb::object masked = SafeText("masked", text);
    summary = nb::cast<nb::bytes>(masked.attr("encode")("utf-8", "backslashreplace")).c_str();
  }
  const char* type_id() const override { return kTypeId; }
  std::string ToString() const override { return summary; }

  nb::python_error error;
  /// Made while the GIL is held.
  std::string summary;
};

const char* ClassName(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidInput:
      return "InvalidInputError";
    case ErrorKind::kUnsupported:
      return "UnsupportedError";
    case ErrorKind::kStorage:
      return "StorageError";
    case ErrorKind::kCorruptData:
      return "CorruptDataError";
    case ErrorKind::kCommitConflict:
      return "CommitConflictError";
    case ErrorKind::kCommitUnknown:
      return "CommitUnknownError";
    case ErrorKind::kTimeout:
      return "CallTimeoutError";
    default:
      return "PennonError";
  }
}

}  // namespace

nb::object Text(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

void Raise(const arrow::Status& status) {
  const std::string_view message = status.message();
  if (status.detail() && status.detail()->type_id() == std::string_view(CarriedError::kTypeId)) {
    const nb::handle exception = static_cast<const CarriedError&>(*status.detail()).error.value();
    // The engine has put where it happened before the message.
    if (const size_t end = message.rfind(": "); end != std::string_view::npos) {
      exception.attr("add_note")(
          SafeText("safe_message", Text("in " + std::string(message.substr(0, end)))));
    }
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  } else if (status.IsOutOfMemory()) {
    PyErr_SetObject(PyExc_MemoryError, SafeText("safe_message", Text(message)).ptr());
  } else {
    const nb::object type = nb::module_::import_("pennon.errors").attr(ClassName(KindOf(status)));
    PyErr_SetObject(type.ptr(), Text(message).ptr());
  }
  throw nb::python_error();
}

void RaiseLater(const arrow::Status& status, const char* origin) {
  try {
    Raise(status);
  } catch (nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
    error.discard_as_unraisable(origin);
  }
}

arrow::Status Carry(nb::python_error error, CallFailure::Kind kind, double retry_after) {
  const arrow::StatusCode code = error.matches(PyExc_MemoryError) ? arrow::StatusCode::OutOfMemory
                                 : error.matches(PyExc_Exception) ? arrow::StatusCode::UnknownError
                                                                  : arrow::StatusCode::Cancelled;
  return {code, std::string(kCarriedMessage),
          std::make_shared<CarriedError>(std::move(error), kind, retry_after)};
}

void Resume(PyThreadState* thread) {
  ParkAtShutdown([&] { PyEval_RestoreThread(thread); });
}

StopCheck Interrupts() {
  using Clock = std::chrono::steady_clock;
  static constexpr auto kInterval = std::chrono::milliseconds(100);
  return StopCheck([owner = std::this_thread::get_id(),
                    next = std::make_shared<Clock::time_point>(Clock::now() + kInterval)] {
    if (std::this_thread::get_id() != owner || Clock::now() < *next) return arrow::Status::OK();
    *next = Clock::now() + kInterval;
    return Acquired(
        [] { return PyErr_CheckSignals() == 0 ? arrow::Status::OK() : Carry(nb::python_error()); });
  });
}

}  // namespace pennon::python
