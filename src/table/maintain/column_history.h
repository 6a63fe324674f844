#pragma once

#include "pennon/refresh_options.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Calls `visit` for `last` and each earlier version that a cleanup has left, down to `first`.
Status ForEachVersionBack(const Snapshot& last, int64_t first, const StopCheck& stop,
                          const std::function<Status(const Snapshot&)>& visit);

/// The versions up to `last`, oldest first; with a `column`, only those that gave it values.
Result<std::vector<HistoryEntry>> ReadHistory(const Snapshot& last,
                                              const std::optional<std::string>& column,
                                              const StopCheck& stop);

}  // namespace pennon::table
