#pragma once

#include <arrow/util/string.h>

#include "pennon/log.h"

namespace pennon {

/// Passes `message` to the sink, if there is one. The sink may wait for Python, so hold no lock.
void WriteLog(LogLevel level, std::string_view message);

template <typename... Parts>
void Log(LogLevel level, const Parts&... parts) {
  WriteLog(level, arrow::internal::JoinToString(parts...));
}

}  // namespace pennon
