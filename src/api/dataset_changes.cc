// `Dataset`: the methods that write.

#include "api/guard.h"
#include "job/given_columns.h"
#include "job/local.h"
#include "pennon/dataset.h"
#include "table/write/write_table.h"

namespace pennon {

Result<Dataset> Dataset::Write(const std::string& uri, arrow::RecordBatchReader& data,
                               const WriteOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const auto storage, table::Storage::Open(uri, options.access));
  return Of(Guarded([&] { return table::WriteTable(storage, data, options); }));
}

Result<Dataset> Dataset::AddColumns(const Transform& transform, const JobOptions& options,
                                    const std::shared_ptr<arrow::Schema>& output_schema) const {
  if (options.read_version.index() != 0 || !options.access.storage_options.empty() ||
      !options.access.base_store_params.empty() || options.access.catalog) {
    return Status::Invalid("an open dataset has its own version and storage options");
  }
  const job::Request request{.transform = transform, .output_schema = output_schema};
  ARROW_ASSIGN_OR_RAISE(job::Outcome outcome,
                        Guarded([&] { return job::RunTransform(*snapshot_, request, options); }));
  return Of(std::move(outcome.snapshot));
}

Result<Dataset> Dataset::AddColumns(arrow::RecordBatchReader& values, const BlobOptions& blobs,
                                    const StopCheck& stop) const {
  return Of(Guarded([&] { return job::AddColumnsFromStream(*snapshot_, values, blobs, stop); }));
}

Result<Dataset> Dataset::AddNullColumns(const arrow::Schema& columns) const {
  return Of(Guarded([&] { return job::AddNullColumns(*snapshot_, columns); }));
}

}  // namespace pennon
