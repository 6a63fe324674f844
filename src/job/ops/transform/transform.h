// The operation that computes its values from the table's own rows.
#pragma once

#include "job/coordinator.h"
#include "job/ops/transform/planning.h"

namespace pennon::job {

/// Plans on `head`, unless the options name a version or a job that was begun earlier.
Result<Outcome> RunTransform(const table::Snapshot& head, const TransformRequest& request,
                             const JobOptions& options, const StopCheck& stop = {});

/// How many threads run the tasks of a transform in this process.
int ThreadsFor(const Job& job);

/// Runs what the operation exported, in any process.
Result<Output> RunTransformTask(std::string_view task, const BoundSpec& bound,
                                TaskContext& context);

}  // namespace pennon::job
