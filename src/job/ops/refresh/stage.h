#pragma once

#include "job/coordinator.h"
#include "table/computed/pipeline.h"

namespace pennon::job {

/// The options of the stage's job. It refuses those that have no meaning in a refresh.
Result<JobOptions> JobOptionsFor(const table::Stage& stage, const RefreshOptions& options);

struct StageOutcome {
  Outcome outcome;
  /// See `RefreshOperation`.
  int64_t rows_uncomputable = 0;
};

/// Refreshes the stage that computes `column`. After another writer has made its work pointless, as
/// by a restore, it begins anew.
Result<StageOutcome> RunStage(table::Snapshot head, std::span<const ComputedColumns> computed,
                              const std::string& column, const RefreshOptions& options);

}  // namespace pennon::job
