// A job that computes its values from the table's rows, from the call to the result.
#pragma once

#include "job/publisher.h"

namespace pennon::job {

/// Opens the table, with a metadata cache that fits `options.memory_limit`.
Result<Outcome> RunTransform(const std::string& uri, const Request& request,
                             const JobOptions& options);

/// Plans on `snapshot`, unless it goes on with a job that was begun earlier.
Result<Outcome> RunTransform(const table::Snapshot& snapshot, const Request& request,
                             const JobOptions& options);

}  // namespace pennon::job
