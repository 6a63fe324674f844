// Python's transforms and progress callbacks as the engine's.
#pragma once

#include "bindings.h"
#include "pennon/job_options.h"
#include "tasks.h"

namespace pennon::python {

using PythonTransform = std::variant<SqlColumns, Callee>;

inline Transform ToTransform(const PythonTransform& transform) {
  return std::visit([](const auto& form) { return Transform(form); }, transform);
}

/// Runs a job without the GIL, reporting to `progress` and letting Ctrl-C in.
template <typename Options, typename Job>
auto RunJob(Options options, const std::optional<nb::callable>& progress,
            const std::optional<nb::callable>& executor, const Job& job) {
  options.executor = ToExecutor(executor);
  if constexpr (std::same_as<Options, JobOptions>) options.count_workers = ToWorkerCount(executor);
  arrow::Status last;
  options.progress = [&](const Progress& now) {
    arrow::Status status = Acquired([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (progress && last.ok()) (*progress)(Progress(now));
      return arrow::Status::OK();
    });
    last &= status;
    return status;
  };
  auto result = Released([&] { return job(options); });
  if (!last.ok()) RaiseLater(last, "the progress callback of a job that has committed");
  return result;
}

}  // namespace pennon::python
