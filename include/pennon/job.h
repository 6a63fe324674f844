// Backfills. A job checks everything first, gives its transform only the live rows that match, and
// makes one commit or none. Rows keep their addresses, and other columns keep their files.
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

}  // namespace pennon
