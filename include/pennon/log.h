// What jobs plan, redo, retry and commit, and why. Nothing is logged until a sink is set.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "pennon/export.h"

namespace pennon {

/// The numbers are those of Python's `logging`.
enum class LogLevel : uint8_t { kDebug = 10, kInfo = 20, kWarning = 30 };

/// Called on any thread, and perhaps on several at once. It must not throw.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// Sets the sink of the whole process. An empty one turns logging off.
PENNON_EXPORT void SetLogSink(LogSink sink);

}  // namespace pennon
