// A worker's side of a job: running one task, given as bytes, in any process.
#pragma once

#include "pennon/job_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// As `pennon::RunTask`.
Result<std::string> RunTask(std::string_view job, std::string_view task, const Access& access,
                            const Transform& transform, const StopCheck& stop,
                            const CheckIn& check_in);

/// As `pennon::Dataset::WritePart`.
Result<std::string> WritePart(std::string_view job, arrow::RecordBatchReader& data,
                              const Access& access, const StopCheck& stop);

}  // namespace pennon::job
