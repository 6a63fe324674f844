#include "job/ops/stream.h"

#include <arrow/record_batch.h>

#include "file/refused_row.h"
#include "job/output/column_commit.h"
#include "job/output/fragment_writer.h"
#include "job/output/graft.h"
#include "table/read/fragment_files.h"
#include "table/read/read_ahead.h"

namespace pennon::job {
namespace {

/// One task, which reads the stream on the calling thread and writes a file for each fragment.
class StreamOperation final : public Operation {
 public:
  StreamOperation(const Job& job, arrow::RecordBatchReader& stream)
      : spec_(job.spec), folder_(job.folder), start_(job.head), stream_(stream) {}

  Status Follow(const table::History& history, const StopCheck& /*stop*/) override {
    return CheckStillFits(spec_, {}, history);
  }

  Result<Step> Plan(const JobState& /*state*/) override {
    if (std::exchange(planned_, true)) return Step();
    return Step{.tasks = 1, .purpose = "write the given columns", .on_calling_thread = true};
  }

  Result<Output> Run(int64_t /*task*/, TaskContext& context) override {
    Output output;
    const table::DataSettings settings = context.ForTable();
    table::PrefetchDeletions(start_.storage(), start_.manifest().fragments, context.stop);
    for (const table::FragmentEntry& entry : start_.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(output.receipts.emplace_back(), Write(entry, settings, context));
    }
    const int64_t rows = taken_;
    ARROW_ASSIGN_OR_RAISE(const auto surplus, Next(1));
    if (surplus) return Status::Invalid("the new columns have more rows than the table's ", rows);
    return output;
  }

  Result<Proposal> Apply(const JobState& state) override {
    const table::Storage& storage = state.head.storage();
    std::vector<Receipt*> receipts;
    int64_t pending = 0;
    for (const table::FragmentEntry& entry : state.head.manifest().fragments) {
      ARROW_ASSIGN_OR_RAISE(Receipt * receipt,
                            state.outputs.Completing(storage, entry, spec_.overwritten_ids()));
      if (receipt != nullptr) {
        receipts.push_back(receipt);
      } else if (state.history.IsAppended(entry.id()) && !spec_.needs_every_row()) {
        ARROW_ASSIGN_OR_RAISE(const int64_t rows, table::CountLiveRows(storage, entry));
        pending += rows;
      } else {
        return CommitConflict(
            "another writer moved, added or edited rows, or a cleanup removed a new file, ",
            "so the new columns have no values for fragment ", entry.id());
      }
    }
    ARROW_ASSIGN_OR_RAISE(Proposal proposal, ProposeColumns(spec_, folder_, state, receipts));
    proposal.result.rows_pending = pending;
    return proposal;
  }

 private:
  Result<Receipt> Write(const table::FragmentEntry& entry, const table::DataSettings& settings,
                        TaskContext& context) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto deleted, table::ReadDeletions(settings.storage, fragment));
    const RowSet live = deleted->Complement({0, fragment.physical_rows});
    const KeptCells none;
    FragmentWriter writer(spec_, settings, fragment, none, context.files);
    ARROW_ASSIGN_OR_RAISE(const auto graft, Graft::Open(spec_, settings.storage, fragment));
    const int64_t most = graft ? graft->RowsIn(settings.options.cache_bytes) : INT64_MAX;
    RowSet rows;
    for (int64_t left = live.size(); left > 0; left -= rows.size()) {
      ARROW_RETURN_NOT_OK(context.stop.Poll());
      ARROW_ASSIGN_OR_RAISE(auto piece, Next(std::min(left, most)));
      if (!piece) {
        return Status::Invalid("the new columns have ", taken_, " rows, fewer than the table");
      }
      rows = live.From(rows.bounds().end, piece->num_rows());
      if (graft) ARROW_RETURN_NOT_OK(graft->Apply(rows, *piece).Value(&piece));
      const RowSet given({taken_ - piece->num_rows(), taken_});
      ARROW_RETURN_NOT_OK(file::InRowsOf(writer.Write(rows, *piece), "the data", given));
    }
    return writer.Finish(spec_.overwritten_ids(), fragment.physical_rows);
  }

  /// Up to `most` rows of the stream and at least one, or null at its end.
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

  const Spec& spec_;
  const table::JobFolder& folder_;
  const table::Snapshot start_;
  bool planned_ = false;
  arrow::RecordBatchReader& stream_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  /// The rows that are taken from `batch_`, and from the stream.
  int64_t used_ = 0;
  int64_t taken_ = 0;
};

}  // namespace

Result<Outcome> AddColumnsFromStream(const table::Snapshot& snapshot,
                                     arrow::RecordBatchReader& values, const BlobOptions& blobs,
                                     const StopCheck& stop) {
  const auto plan = [&](const table::Snapshot& start) -> Result<Spec> {
    const table::Manifest& manifest = start.manifest();
    ARROW_RETURN_NOT_OK(start.CheckWritable());
    ARROW_RETURN_NOT_OK(table::CheckBlobOptions(blobs));
    ARROW_RETURN_NOT_OK(table::CheckIndicesAllowRewrite(manifest, {}));
    Spec spec{.file_version = manifest.file_version,
              .stable_row_ids = manifest.stable_row_ids(),
              .blobs = blobs};
    ARROW_RETURN_NOT_OK(PlanNewColumns(manifest, *values.schema(), true, spec));
    ARROW_ASSIGN_OR_RAISE(spec.next_field_id, manifest.NextFieldId());
    return spec;
  };
  ARROW_ASSIGN_OR_RAISE(Job job, OpenJob(snapshot, {.operation = "add_columns"}, plan));
  Coordinator coordinator(std::move(job), {.run = {.stop = stop}});
  StreamOperation operation(coordinator.job(), values);
  return coordinator.Run(operation);
}

}  // namespace pennon::job
