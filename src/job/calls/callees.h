// Every kind of transform, in the one form that a `Scheduler` calls.
#pragma once

#include "pennon/job_options.h"
#include "table/read/projection.h"

namespace pennon::job {

struct Callable : Callee {
  /// Whether a call may answer only its first rows, and put off the others.
  bool puts_off = false;
  /// Whether a job may end before a call does, even without a timeout.
  bool outlives_job = false;
};

/// Its `make` is empty for SQL, and for a transform that is empty.
Callable CallableOf(const Transform& transform);

/// Puts off the rows for which `sql` would need more than `max_bytes`. It refers to `sql`.
Callable CallableOf(const table::Computation& sql, int64_t max_bytes);

}  // namespace pennon::job
