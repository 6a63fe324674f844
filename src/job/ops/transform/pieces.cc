#include "job/ops/transform/pieces.h"

#include <algorithm>

#include "base/memory.h"
#include "job/state/checkpoint.h"

namespace pennon::job {
namespace {

/// What a salvage leaves pending is not recorded, so that a later run computes it.
bool IsRecorded(const FragmentTask& task, const TaskContext& context) {
  const auto has_pending = [](const Receipt& piece) { return !piece.pending.empty(); };
  return context.folder.named() && !context.spec.dry_run &&
         task.mode != FragmentTask::Mode::kSalvage &&
         std::ranges::none_of(task.pieces, has_pending);
}

}  // namespace

Pieces::Pieces(const FragmentTask& task, table::Fragment fragment, KeptCells kept,
               const table::FieldIds& watched, int64_t writer_bytes, bool moves_rows,
               TaskContext& context, Output& output)
    : fragment_(std::move(fragment)),
      kept_(std::move(kept)),
      watched_(watched),
      context_(context),
      output_(output),
      recorded_(IsRecorded(task, context)),
      in_table_(context.ForTable()),
      answered_elsewhere_(task.answered),
      done_(task.rows.begin) {
  in_table_.options.cache_bytes = writer_bytes;
  if (recorded_) in_table_.options.stop = context.calls.checkpoint_stop();
  in_folder_ = in_table_;
  in_folder_.home = context.folder.home();
  in_folder_.prefix = context.run + "/";
  const bool partial =
      task.size() < fragment_.physical_rows || task.mode == FragmentTask::Mode::kFirstBatch;
  Begin(partial ? Form::kPacked : moves_rows ? Form::kMoving : Form::kWhole);
}

void Pieces::SetTargets(const std::vector<file::Field>& targets) {
  if (in_table_.fields.empty()) in_table_.fields = in_folder_.fields = targets;
}

void Pieces::Begin(Form form) {
  writer_.reset();
  files_.emplace();
  writer_.emplace(context_.spec, form == Form::kPacked ? in_folder_ : in_table_, fragment_, kept_,
                  *files_, form == Form::kWhole ? std::nullopt : std::optional(done_));
  if (form == Form::kMoving) writer_->MarkAsMoving();
  has_rows_ = false;
  bytes_ = values_ = 0;
  age_.Lap();
}

int64_t Pieces::GuessFileBytes() const {
  if (values_ == 0) return 0;
  int64_t most = CeilDiv(bytes_, values_) * fragment_.physical_rows;
  const table::FieldIds replaced = context_.spec.overwritten_ids();
  for (const table::DataFile& file : fragment_.files) {
    if (std::ranges::any_of(file.fields, [&](int32_t id) { return replaced.contains(id); })) {
      most = std::max(most, file.size > 0 ? file.size : INT64_MAX);
    }
  }
  return most;
}

Status Pieces::Write(Computed computed) {
  has_rows_ = true;
  done_ = computed.rows.bounds().end;
  if (computed.values) {
    bytes_ += BytesOf(*computed.values);
    values_ += computed.rows.size();
  }
  return WriteTo(*writer_, std::move(computed));
}

Status Pieces::WriteTo(FragmentWriter& writer, Computed computed) {
  if (!std::exchange(intact_, false)) return Status::OK();
  const Stopwatch watch;
  const RowSet& rows = computed.rows;
  if (computed.values) {
    const Status status = writer.Write(rows, *computed.values);
    ARROW_RETURN_NOT_OK(status.IsInvalid() ? AtRows(status, fragment_.id, rows) : status);
  } else if (!computed.failure) {
    writer.LeaveOut(rows);
  }
  if (computed.failure) writer.Skip({rows.bounds().begin, *std::move(computed.failure)});
  intact_ = true;
  context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
  return Status::OK();
}

Status Pieces::WriteAside(std::vector<Computed> computed) {
  if (computed.empty()) return Status::OK();
  io::UncommittedFiles files;
  FragmentWriter writer(context_.spec, in_folder_, fragment_, kept_, files,
                        computed[0].rows.bounds().begin);
  RowSet rows;
  for (Computed& each : computed) {
    rows.Add(each.rows);
    ARROW_RETURN_NOT_OK(WriteTo(writer, std::move(each)));
  }
  answered_elsewhere_ = answered_elsewhere_.Union(rows);
  return Cut(writer, files, rows.bounds().end, rows.Complement(rows.bounds()));
}

bool Pieces::checkpoint_is_due() const {
  return recorded_ &&
         1000 * age_.Elapsed() >= static_cast<double>(context_.spec.checkpoint_milliseconds);
}

Status Pieces::Checkpoint() {
  if (!recorded_ || !has_rows_) return Status::OK();
  ARROW_RETURN_NOT_OK(Finish(done_));
  Begin(Form::kPacked);
  return Status::OK();
}

Status Pieces::Finish(int64_t end) { return Cut(*writer_, *files_, end, answered_elsewhere_); }

Status Pieces::Cut(FragmentWriter& writer, io::UncommittedFiles& files, int64_t end,
                   const RowSet& open) {
  if (!std::exchange(intact_, false)) return Status::OK();
  const Stopwatch watch;
  ARROW_ASSIGN_OR_RAISE(Receipt receipt, writer.Finish(watched_, end, open));
  if (recorded_) ARROW_RETURN_NOT_OK(RecordReceipt(context_.folder, receipt, files));
  files.Release();
  output_.receipts.push_back(std::move(receipt));
  intact_ = true;
  context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
  return Status::OK();
}

}  // namespace pennon::job
