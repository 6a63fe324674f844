#include "job/state/format_1.h"

#include "file/blob/extents.h"
#include "job/state/checkpoint.h"
#include "table/commit/column_changes.h"

namespace pennon::job {
namespace {

constexpr uint32_t kFormat1SidecarBytes = 11;

/// A receipt that has lost a sidecar is removed, so that its rows are computed again.
Status CountSidecars(const table::JobFolder& job, const std::string& name,
                     const std::string& record) {
  const io::Location place = job.home().root() / "receipts" / name;
  ARROW_ASSIGN_OR_RAISE(Receipt receipt, In(Receipt::Parse(record), place.name()));
  int64_t bytes = proto::Parser().Parse(record).Count(kFormat1SidecarBytes);
  if (bytes == 0 || !receipt.file) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const io::Location file, job.home().Resolve(*receipt.file));
  ARROW_ASSIGN_OR_RAISE(const auto sidecars, file.store->ListTree(file::SidecarFolder(file).path));
  for (const io::TreeEntry& sidecar : sidecars) bytes -= sidecar.status.size;
  receipt.file->sidecars = std::ssize(sidecars);
  return bytes == 0 ? place.store->Replace(place.path, AsBytes(receipt.Serialize()), true)
                    : place.store->Delete(place.path);
}

}  // namespace

Result<table::JobFolder> MigrateFromFormat1(const table::JobFolder& job,
                                            const table::Snapshot& head) {
  if (job.record().format == table::JobFolder::Record::kFormat) return job;
  ARROW_ASSIGN_OR_RAISE(const auto receipts, ReadRecords(job, "receipts"));
  for (const auto& [name, record] : receipts) ARROW_RETURN_NOT_OK(CountSidecars(job, name, record));

  ARROW_ASSIGN_OR_RAISE(JobDefinition definition, DefinitionOf(job));
  if (Spec& spec = definition.spec; spec.kind == Kind::kAdd) {
    if (spec.targets.empty()) {
      ARROW_ASSIGN_OR_RAISE(spec.targets, ReadTargets(job));
    }
    ARROW_RETURN_NOT_OK(table::RemoveTableMarks(spec.targets));
    ARROW_ASSIGN_OR_RAISE(spec.next_field_id, head.manifest().NextFieldId());
  }
  table::JobFolder::Record migrated = job.record();
  ARROW_RETURN_NOT_OK(job.EditRecord([&](table::JobFolder::Record& record) {
    record.format = table::JobFolder::Record::kFormat;
    record.body = definition.Serialize();
    migrated = record;
    return Status::OK();
  }));
  return table::JobFolder(job.table(), job.id(), std::move(migrated));
}

Result<int64_t> TableRowsOf(const CommitRecord& commit, const table::Snapshot& head) {
  if (commit.table_rows > 0) return commit.table_rows;
  ARROW_ASSIGN_OR_RAISE(const auto made, head.AtIfPresent(commit.result.version));
  return made ? made->manifest().physical_rows()
              : commit.result.rows_updated + commit.result.rows_pending;
}

}  // namespace pennon::job
