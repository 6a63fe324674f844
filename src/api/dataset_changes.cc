// `Dataset`: the methods that write.

#include "api/guard.h"
#include "job/ops/merge/merge.h"
#include "job/ops/run_task.h"
#include "job/ops/stream.h"
#include "job/ops/transform/transform.h"
#include "job/ops/write.h"
#include "pennon/dataset.h"
#include "table/schema/target_columns.h"
#include "table/write/write_table.h"

namespace pennon {
namespace {

Status CheckUnset(const VersionRef& version, const Access& access) {
  if (version.index() == 0 && access.storage_options.empty() && access.base_store_params.empty() &&
      !access.catalog) {
    return Status::OK();
  }
  return Status::Invalid("an open dataset has its own version and storage options");
}

}  // namespace

Result<Dataset> Dataset::Write(const std::string& uri, arrow::RecordBatchReader& data,
                               const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, options.access));
  return Of(Guarded([&] { return table::WriteTable(storage, data, options); }));
}

Result<Dataset> Dataset::Write(const std::string& uri, const arrow::Schema& schema,
                               const job::WriteElsewhere& write_parts,
                               const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, options.access));
  return Of(Guarded([&] { return job::WriteFromParts(storage, schema, write_parts, options); }));
}

Result<std::string> Dataset::WritePart(std::string_view job, arrow::RecordBatchReader& data,
                                       const Access& access, const StopCheck& stop) {
  return Guarded([&] { return job::WritePart(job, data, access, stop); });
}

Result<Changed<JobResult>> Dataset::AddColumns(
    const Transform& transform, const JobOptions& options,
    const std::shared_ptr<arrow::Schema>& output_schema) const {
  ARROW_RETURN_NOT_OK(CheckUnset(options.read_version, options.access));
  const job::TransformRequest request{.transform = transform, .output_schema = output_schema};
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, snapshot_->Latest());
  ARROW_ASSIGN_OR_RAISE(job::Outcome outcome,
                        Guarded([&] { return job::RunTransform(head, request, options); }));
  return Changed<JobResult>{*Of(std::move(outcome.snapshot)), std::move(outcome.result)};
}

Result<Changed<JobResult>> Dataset::UpdateColumns(const Transform& transform,
                                                  const std::vector<std::string>& columns,
                                                  const JobOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckUnset(options.read_version, options.access));
  const job::TransformRequest request{
      .kind = job::Kind::kUpdate, .transform = transform, .columns = columns};
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, snapshot_->Latest());
  ARROW_ASSIGN_OR_RAISE(job::Outcome outcome,
                        Guarded([&] { return job::RunTransform(head, request, options); }));
  return Changed<JobResult>{*Of(std::move(outcome.snapshot)), std::move(outcome.result)};
}

Result<Changed<JobResult>> Dataset::AddColumns(arrow::RecordBatchReader& values,
                                               const BlobOptions& blobs,
                                               const StopCheck& stop) const {
  ARROW_ASSIGN_OR_RAISE(job::Outcome outcome, Guarded([&] {
                          return job::AddColumnsFromStream(*snapshot_, values, blobs, stop);
                        }));
  return Changed<JobResult>{*Of(std::move(outcome.snapshot)), std::move(outcome.result)};
}

Result<Changed<JobResult>> Dataset::Merge(arrow::RecordBatchReader& source,
                                          const MergeOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckUnset(options.job.read_version, options.job.access));
  MergeOptions pinned = options;
  const std::vector<std::string>& on = options.job.on;
  const bool by_number =
      on.size() == 1 && (on[0] == "_rowoffset" || on[0] == table::kRowAddress ||
                         (on[0] == table::kRowId && !snapshot_->manifest().stable_row_ids()));
  if (on == std::vector<std::string>{"_rowoffset"}) pinned.job.read_version = version();
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot start, by_number ? *snapshot_ : snapshot_->Latest());
  ARROW_ASSIGN_OR_RAISE(job::Outcome outcome,
                        Guarded([&] { return job::Merge(start, source, pinned); }));
  return Changed<JobResult>{*Of(std::move(outcome.snapshot)), std::move(outcome.result)};
}

Result<Dataset> Dataset::AddNullColumns(const arrow::Schema& columns) const {
  return Of(Guarded([&] { return table::AddNullColumns(*snapshot_, columns); }));
}

}  // namespace pennon
