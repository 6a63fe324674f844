// A job's result as a protobuf message, for its record and for the totals of its tasks.
#pragma once

#include "base/error.h"
#include "pennon/job_options.h"

namespace pennon::job {

std::string Serialize(const JobResult& result);
Result<JobResult> ParseResult(std::string_view message);

/// Adds the bytes and the seconds of reading, transforming and writing.
void AddCosts(const JobResult& costs, JobResult& total);

}  // namespace pennon::job
