#include "pennon/log.h"

#include "bindings.h"

namespace pennon::python {

void BindLog(nb::module_& module) {
  // The GIL guards it. It is never destroyed, since that would happen after Python has shut down.
  static auto* const function = new nb::object(nb::none());
  const LogSink forward = [](LogLevel level, std::string_view message) {
    const arrow::Status status = Acquired([&] {
      const nb::object sink = *function;
      if (!sink.is_none()) sink(static_cast<int>(level), Text(message));
      return arrow::Status::OK();
    });
    if (status.ok()) return;
    ARROW_UNUSED(Acquired([&] {
      RaiseLater(status, "logging");
      return arrow::Status::OK();
    }));
  };
  module.def(
      "set_log_sink",
      [forward](const std::optional<nb::callable>& sink) {
        *function = sink ? nb::object(*sink) : nb::none();
        SetLogSink(sink ? forward : nullptr);
      },
      nb::arg("sink").none());
}

}  // namespace pennon::python
