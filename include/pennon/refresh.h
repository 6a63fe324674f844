// Computed columns. A refresh gives a transform exactly the rows whose values are missing, or came
// from other inputs or another definition, whatever other writers have done.
#pragma once

#include <span>

#include "pennon/export.h"
#include "pennon/refresh_options.h"

namespace pennon {

/// Adds the columns that are missing, and computes what is stale. It commits as it goes, and the
/// same call resumes after a crash. `computed` may be in any order, and the results are in the
/// order in which they were refreshed. Without any, it takes the definitions that the table
/// records; a function's column that is stale is then an error.
PENNON_EXPORT arrow::Result<std::vector<Refreshed>> Refresh(
    const std::string& uri, std::span<const ComputedColumns> computed = {},
    const RefreshOptions& options = {});

/// Keeps the values of a computed column, and of those that are computed with it. Drops their
/// definition and their stamps. Gives the new version.
PENNON_EXPORT arrow::Result<int64_t> Undeclare(const std::string& uri, const std::string& column,
                                               const Access& access = {});

}  // namespace pennon
