// Computed columns, and the history of columns.

#include "pennon/refresh.h"

#include "api/guard.h"
#include "job/memory_budget.h"
#include "job/ops/refresh/refresh.h"
#include "job/ops/restore_columns.h"
#include "pennon/dataset.h"
#include "table/computed/declare.h"
#include "table/computed/freshness.h"
#include "table/maintain/column_history.h"

namespace pennon {

Result<std::vector<Refreshed>> Refresh(const std::string& uri,
                                       std::span<const ComputedColumns> computed,
                                       const RefreshOptions& options) {
  return Guarded([&]() -> Result<std::vector<Refreshed>> {
    int64_t least_memory = options.for_recorded.memory_limit;
    for (const ComputedColumns& each : computed) {
      least_memory = std::min(least_memory, each.options.memory_limit);
    }
    ARROW_ASSIGN_OR_RAISE(const auto storage,
                          table::Storage::Open(uri, options.access,
                                               job::MemoryBudget(least_memory).metadata_cache()));
    ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
    return job::Refresh(head, computed, options);
  });
}

Result<int64_t> Undeclare(const std::string& uri, const std::string& column, const Access& access) {
  return Guarded([&]() -> Result<int64_t> {
    ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, access));
    ARROW_ASSIGN_OR_RAISE(const auto head, table::Snapshot::Open(storage, {}));
    ARROW_ASSIGN_OR_RAISE(const auto made, table::Undeclare(head, column));
    return made.version();
  });
}

Result<std::vector<ColumnStatus>> Dataset::Freshness(std::span<const ComputedColumns> computed,
                                                     const StopCheck& stop) const {
  return Guarded([&] { return table::CountFreshness(*snapshot_, computed, stop); });
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Dataset::ScanStaleRows(
    const std::string& column, std::span<const ComputedColumns> computed, const Columns& columns,
    const StopCheck& stop) const {
  return Guarded([&] { return table::ScanStaleRows(*snapshot_, computed, column, columns, stop); });
}

Result<std::vector<HistoryEntry>> Dataset::History(const std::optional<std::string>& column,
                                                   const StopCheck& stop) const {
  return Guarded([&] { return table::ReadHistory(*snapshot_, column, stop); });
}

Result<Changed<JobResult>> Dataset::RestoreColumns(const std::vector<std::string>& columns,
                                                   const VersionRef& version,
                                                   const std::vector<std::string>& on,
                                                   const StopCheck& stop) const {
  if (version.index() == 0) return Status::Invalid("give the version to restore the columns from");
  return Guarded([&]() -> Result<Changed<JobResult>> {
    ARROW_ASSIGN_OR_RAISE(const auto old, table::Snapshot::Open(snapshot_->storage(), version));
    ARROW_ASSIGN_OR_RAISE(const auto head, snapshot_->Latest());
    ARROW_ASSIGN_OR_RAISE(job::Outcome outcome, job::RestoreColumns(head, old, columns, on, stop));
    return Changed<JobResult>{*Of(std::move(outcome.snapshot)), std::move(outcome.result)};
  });
}

}  // namespace pennon
