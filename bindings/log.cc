#include "pennon/log.h"

#include "bindings.h"

namespace pennon::python {

void BindLog(nb::module_& module) {
  // The GIL guards it. It is never destroyed, since that would happen after Python has shut down.
  static auto* const function = new nb::object(nb::none());
  const LogSink forward = [](LogLevel level, std::string_view message) {
    ParkAtShutdown([&] {
      const nb::gil_scoped_acquire acquired;
      const nb::object sink = *function;
      try {
        if (!sink.is_none()) sink(static_cast<int>(level), Text(message));
      } catch (nb::python_error& error) {
        RaiseLater(Carry(std::move(error)));
      }
    });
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
