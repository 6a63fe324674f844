#pragma once

#include "table/snapshot.h"

namespace pennon::job {

/// Whether `failure` comes from files of these fragments that other writers have replaced since.
bool IsAboutStaleFiles(const Status& failure, const table::Storage& storage,
                       std::span<const table::FragmentEntry> entries);

}  // namespace pennon::job
