// Saying how fresh computed columns are, without changing anything.
#pragma once

#include "table/computed/pipeline.h"
#include "table/computed/survey.h"

namespace pennon::table {

/// The stage as this version can judge it. If one of its inputs has yet to be computed, it binds
/// nothing, so that all rows are new.
Result<BoundDefinition> BindForJudging(const Snapshot& snapshot, std::span<const Stage> stages,
                                       size_t place);

Result<std::vector<ColumnStatus>> CountFreshness(const Snapshot& snapshot,
                                                 std::span<const ComputedColumns> computed,
                                                 const StopCheck& stop);

/// The rows in which `column` is stale or has failed: these `columns` of them, and then `_status`.
Result<std::shared_ptr<arrow::RecordBatchReader>> ScanStaleRows(
    const Snapshot& snapshot, std::span<const ComputedColumns> computed, const std::string& column,
    const Columns& columns, const StopCheck& stop);

}  // namespace pennon::table
