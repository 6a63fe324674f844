// A cast is a transform that changes nothing: the column writer converts, and refuses nulls.

#include "job/ops/cast.h"

#include <arrow/record_batch.h>

#include "job/ops/transform/transform.h"

namespace pennon::job {

Result<table::Snapshot> AlterColumns(const table::Snapshot& snapshot,
                                     std::span<const Alteration> alterations,
                                     const StopCheck& stop) {
  const auto run = [&](const std::shared_ptr<arrow::Schema>& columns,
                       const table::CommitCast& commit) -> Result<table::Snapshot> {
    constexpr int64_t kBatchRows = 1 << 16;
    const BatchFunction same = [](const std::shared_ptr<arrow::RecordBatch>& rows) { return rows; };
    const TransformRequest request{
        .kind = Kind::kCast, .transform = same, .output_schema = columns, .commit_cast = commit};
    const JobOptions options{.read_columns = columns->field_names(),
                             .batch_size = kBatchRows,
                             .blobs = {.allow_external_blob_outside_bases = true}};
    ARROW_ASSIGN_OR_RAISE(Outcome outcome, RunTransform(snapshot, request, options, stop));
    return std::move(outcome.snapshot);
  };
  return table::AlterColumns(snapshot, alterations, run, stop);
}

}  // namespace pennon::job
