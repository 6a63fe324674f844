// Jobs, tasks, parts and results cross to Python as bytes.
#pragma once

#include "bindings.h"
#include "pennon/executor.h"

namespace pennon::python {

// These need the GIL.
inline nb::bytes ToBytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
inline std::string FromBytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
std::vector<nb::bytes> ToBytes(const std::vector<std::string>& all);
std::vector<std::string> FromBytes(const std::vector<nb::bytes>& all);

/// Calls `executor`, from which it borrows, with each `TaskSet`. None gives none.
Executor ToExecutor(const std::optional<nb::callable>& executor);

/// Calls the method `count_workers` of `executor`, from which it borrows. None gives none.
std::function<arrow::Result<int64_t>()> ToWorkerCount(const std::optional<nb::callable>& executor);

/// Calls `function` with bytes, on any thread, and takes a list of bytes back.
arrow::Result<std::vector<std::string>> CallForParts(nb::handle function, std::string_view job);

}  // namespace pennon::python
