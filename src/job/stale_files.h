#pragma once

#include "job/operation.h"

namespace pennon::job {

/// Whether `failure` comes from files of these fragments that other writers have replaced since.
bool IsAboutStaleFiles(const Status& failure, const table::Storage& storage,
                       std::span<const table::FragmentEntry> entries);

/// What a task gave, unless it failed in that way. Then its files go, and the job plans anew.
Result<Output> UnlessStale(Result<Output> output, std::span<const table::FragmentEntry> entries,
                           TaskContext& context);

}  // namespace pennon::job
