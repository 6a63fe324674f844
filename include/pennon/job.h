// Backfills. A job checks everything first, gives its transform only the live rows that match, and
// makes one commit or none. By default rows keep their addresses, and other columns their files.
#pragma once

#include "pennon/export.h"
#include "pennon/job_options.h"

namespace pennon {

/// Adds the columns that `transform` computes. They are null in rows that do not match. Without
/// `output_schema` they are nullable, and take their types from the SQL or from the first batch.
PENNON_EXPORT arrow::Result<JobResult> AddColumns(
    const std::string& uri, const Transform& transform, const JobOptions& options = {},
    const std::shared_ptr<arrow::Schema>& output_schema = nullptr);

/// Overwrites `columns`, which are top-level, in the rows that match. With SQL they may be empty.
PENNON_EXPORT arrow::Result<JobResult> UpdateColumns(const std::string& uri,
                                                     const Transform& transform,
                                                     const std::vector<std::string>& columns,
                                                     const JobOptions& options = {});

/// Runs `transform` on the first `rows` matching rows, and writes nothing. It gives the inputs, the
/// new values as they would be stored, and `NAME (old)` for each column that the table has; with
/// `OnError::kSkip` also `_error`. `columns` and `output_schema` are as above, and may be left out.
PENNON_EXPORT arrow::Result<std::shared_ptr<arrow::Table>> Preview(
    const std::string& uri, const Transform& transform, int64_t rows = 10,
    const JobOptions& options = {}, const std::vector<std::string>& columns = {},
    const std::shared_ptr<arrow::Schema>& output_schema = nullptr);

/// Runs one task of a `TaskSet`, on any machine. `transform` serves the tasks that call a function.
PENNON_EXPORT arrow::Result<std::string> RunTask(std::string_view job, std::string_view task,
                                                 const Access& access = {},
                                                 const PerWorker& transform = {},
                                                 const StopCheck& stop = {});
/// The same for any form of transform, and with a line to the executor.
PENNON_EXPORT arrow::Result<std::string> RunTask(std::string_view job, std::string_view task,
                                                 const Access& access, const Transform& transform,
                                                 const StopCheck& stop, const CheckIn& check_in);

/// The jobs that hold files in the table, and those with a `job_id` that have committed.
PENNON_EXPORT arrow::Result<std::vector<JobInfo>> ListJobs(const std::string& uri,
                                                           const Access& access = {});

/// Removes a job's files and frees its id. What it has committed stays, and a driver that still
/// runs it fails. If one may be committing just now, this commits an empty version to shut it out.
PENNON_EXPORT arrow::Status AbortJob(const std::string& uri, const std::string& job_id,
                                     const Access& access = {});

}  // namespace pennon
