// `Dataset`: deleting, altering, compacting and cleaning up.

#include "api/guard.h"
#include "job/ops/cast.h"
#include "job/ops/compact.h"
#include "job/state/registry.h"
#include "pennon/dataset.h"
#include "table/commit/row_changes.h"
#include "table/maintain/delete_rows.h"
#include "table/maintain/describe.h"
#include "table/maintain/misread_columns.h"
#include "table/maintain/validate.h"
#include "table/schema/alter.h"

namespace pennon {

Result<Changed<int64_t>> Dataset::Delete(const std::string& predicate,
                                         const StopCheck& stop) const {
  ARROW_ASSIGN_OR_RAISE(auto deleted,
                        Guarded([&] { return table::DeleteRows(*snapshot_, predicate, stop); }));
  return Changed<int64_t>{*Of(std::move(deleted.snapshot)), deleted.rows};
}

Result<Dataset> Dataset::AlterColumns(std::span<const Alteration> alterations,
                                      const StopCheck& stop) const {
  return Of(Guarded([&] { return job::AlterColumns(*snapshot_, alterations, stop); }));
}

Result<Dataset> Dataset::DropColumns(std::span<const std::string> columns) const {
  return Of(Guarded([&] { return table::DropColumns(*snapshot_, columns); }));
}

Result<Dataset> Dataset::Restore() const {
  const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
    // Opened again, since a cleanup may have removed it and its files.
    ARROW_ASSIGN_OR_RAISE(const auto old, table::Snapshot::Open(head.storage(), version()));
    return table::Restore(head, old);
  };
  io::UncommittedFiles files;
  return Of(Guarded([&] { return table::Commit(*snapshot_, derive, files); }));
}

Result<Changed<CompactionMetrics>> Dataset::CompactFiles(const CompactionOptions& options,
                                                         const Executor& executor) const {
  ARROW_ASSIGN_OR_RAISE(auto compacted,
                        Guarded([&] { return job::Compact(*snapshot_, options, executor); }));
  return Changed<CompactionMetrics>{*Of(std::move(compacted.snapshot)), compacted.metrics};
}

Result<CleanupStats> Dataset::CleanupOldVersions(const CleanupOptions& options) const {
  return Guarded([&] { return job::CleanUp(*snapshot_, options); });
}

Result<TableLayout> Dataset::Layout(const StopCheck& stop) const {
  return Guarded([&] { return table::Describe(*snapshot_, stop); });
}

Status Dataset::Validate(const StopCheck& stop) const {
  return Guarded([&] {
    ARROW_RETURN_NOT_OK(table::Validate(*snapshot_, stop));
    return table::CheckNoColumnIsMisread(*snapshot_, stop);
  });
}

}  // namespace pennon
