#pragma once

#include "job/ops/merge/staged_job.h"

namespace pennon::job {

/// Gives a job's parts.
using WriteParts = std::function<Result<std::vector<std::string>>(const Staged::Ptr& job)>;

/// For a merge that is part of another operation.
struct MergePurpose {
  table::CommitNote note{"merge_columns"};
  CommitHooks hooks;
  StopCheck stop;
  /// See `MergeOperation::Settings`.
  std::optional<std::set<int64_t>> unique_outside;
};

/// A staged job from start to end, which aligns again wherever that is enough. After a failure it
/// keeps no part, since nothing says that the next source will be the same.
Result<Outcome> Merge(const table::Snapshot& head, const arrow::Schema& schema,
                      const WriteParts& write_parts, const MergeOptions& options);

/// Reads `source` on the calling thread.
Result<Outcome> Merge(const table::Snapshot& head, arrow::RecordBatchReader& source,
                      const MergeOptions& options, const MergePurpose& purpose = {});

}  // namespace pennon::job
