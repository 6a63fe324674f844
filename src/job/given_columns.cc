#include "job/given_columns.h"

#include <arrow/record_batch.h>

#include "file/refused_row.h"
#include "job/committer.h"
#include "job/fragment_output.h"
#include "table/commit/column_changes.h"
#include "table/lease.h"
#include "table/read/fragment_files.h"

namespace pennon::job {
namespace {

/// Hands out a stream's rows in pieces of any size.
class RowSource {
 public:
  explicit RowSource(arrow::RecordBatchReader& stream) : stream_(stream) {}

  /// Up to `most` rows and at least one, or null at the end.
  Result<std::shared_ptr<arrow::RecordBatch>> Next(int64_t most) {
    while (!batch_ || used_ == batch_->num_rows()) {
      ARROW_ASSIGN_OR_RAISE(batch_, stream_.Next());
      if (!batch_) return nullptr;
      used_ = 0;
    }
    auto piece = batch_->Slice(used_, most);
    used_ += piece->num_rows();
    taken_ += piece->num_rows();
    return piece;
  }

  int64_t taken() const { return taken_; }

 private:
  arrow::RecordBatchReader& stream_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t used_ = 0;
  int64_t taken_ = 0;
};

}  // namespace

Result<table::Snapshot> AddNullColumns(const table::Snapshot& snapshot,
                                       const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(
      const auto fields,
      NewFields(snapshot.schema(), snapshot.manifest().file_version, schema, true));
  for (const file::Field& field : fields) {
    if (!field.nullable)
      return Status::Invalid("'", field.name, "' must be nullable to start as null");
  }
  table::History history(snapshot);
  io::UncommittedFiles files;
  const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
    ARROW_RETURN_NOT_OK(history.AdvanceTo(head));
    return table::MergeColumns(head, fields, {});
  };
  return table::Commit(snapshot, derive, files);
}

Result<Outcome> AddColumnsFromStream(const table::Snapshot& snapshot,
                                     arrow::RecordBatchReader& values, const BlobOptions& blobs,
                                     const StopCheck& stop) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_RETURN_NOT_OK(table::CheckBlobOptions(blobs));
  const table::Manifest& manifest = snapshot.manifest();
  ARROW_RETURN_NOT_OK(table::CheckIndicesAllowRewrite(manifest, {}));
  Spec spec{.file_version = manifest.file_version, .stable_row_ids = manifest.stable_row_ids()};
  ARROW_ASSIGN_OR_RAISE(spec.targets,
                        NewFields(snapshot.schema(), spec.file_version, *values.schema(), true));
  ARROW_ASSIGN_OR_RAISE(spec.next_field_id, manifest.NextFieldId());
  const table::DataSettings settings{snapshot.storage(),
                                     spec.targets,
                                     {.version = spec.file_version, .stop = stop, .blobs = blobs}};
  ARROW_ASSIGN_OR_RAISE(const auto lease, table::Lease::Take(snapshot));
  const BoundSpec bound;
  Committer committer(snapshot, spec, bound, {});
  RowSource source(values);
  for (const table::FragmentEntry& entry : manifest.fragments) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(snapshot.storage(), fragment));
    const RowSet live = deleted->Complement({0, fragment.physical_rows});
    FragmentOutput output(spec, settings, fragment, committer.files());
    RowSet rows;
    for (int64_t left = live.size(); left > 0; left -= rows.size()) {
      ARROW_RETURN_NOT_OK(stop.Poll());
      ARROW_ASSIGN_OR_RAISE(const auto piece, source.Next(left));
      if (!piece)
        return Status::Invalid("the new columns have ", source.taken(),
                               " rows, fewer than the table");
      rows = live.From(rows.bounds().end, piece->num_rows());
      const RowSet given({source.taken() - piece->num_rows(), source.taken()});
      ARROW_RETURN_NOT_OK(file::InRowsOf(output.Write(rows, *piece), "the data", given));
    }
    ARROW_ASSIGN_OR_RAISE(Receipt receipt, output.Finish({}, fragment.physical_rows));
    committer.Accept(std::move(receipt));
  }
  const int64_t rows = source.taken();
  ARROW_ASSIGN_OR_RAISE(const auto surplus, source.Next(1));
  if (surplus) return Status::Invalid("the new columns have more rows than the table's ", rows);
  ARROW_ASSIGN_OR_RAISE(const auto done, committer.TryCommit({}, stop));
  if (!done)
    return CommitConflict(
        "another writer moved or added rows, which the new columns have no values for");
  return Outcome{*done, committer.snapshot()};
}

}  // namespace pennon::job
