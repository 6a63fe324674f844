// Python's transforms and progress callbacks as the engine's.
#pragma once

#include "bindings.h"
#include "pennon/job_options.h"

namespace pennon::python {

/// SQL, or a callable that gives each worker its function.
using PythonTransform = std::variant<SqlColumns, nb::callable>;

/// The result borrows from `transform`.
Transform ToTransform(const PythonTransform& transform);

/// `options` with a callback that reports to `progress`, which it borrows, and that lets Ctrl-C in.
JobOptions WithProgress(JobOptions options, const std::optional<nb::callable>& progress);

}  // namespace pennon::python
