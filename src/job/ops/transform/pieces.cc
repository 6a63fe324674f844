#include "job/ops/transform/pieces.h"

#include <algorithm>

#include "job/state/checkpoint.h"

namespace pennon::job {
namespace {

/// After a failure, a job with an id has this long to put down what it has computed. Ctrl-C must
/// still act within a second.
constexpr auto kGrace = std::chrono::milliseconds(600);

/// What a salvage leaves pending is not recorded, so that a later run computes it.
bool IsRecorded(const FragmentTask& task, const TaskContext& context) {
  const auto has_pending = [](const Receipt& piece) { return !piece.pending.empty(); };
  return context.folder.named() && !context.spec.dry_run &&
         task.mode != FragmentTask::Mode::kSalvage &&
         std::ranges::none_of(task.pieces, has_pending);
}

}  // namespace

Pieces::Pieces(const FragmentTask& task, table::Fragment fragment, KeptCells kept,
               const table::FieldIds& watched, int64_t writer_bytes, TaskContext& context,
               Output& output)
    : task_(task),
      fragment_(std::move(fragment)),
      kept_(std::move(kept)),
      watched_(watched),
      context_(context),
      output_(output),
      recorded_(IsRecorded(task, context)),
      settings_(context.ForTable()),
      done_(task.rows.begin) {
  settings_.options.cache_bytes = writer_bytes;
  if (recorded_) settings_.options.stop = context.calls.stop(kGrace);
  Begin(task.rows.size() < fragment_.physical_rows || task.mode == FragmentTask::Mode::kFirstBatch);
}

void Pieces::SetTargets(const std::vector<file::Field>& targets) {
  if (settings_.fields.empty()) settings_.fields = targets;
}

void Pieces::Begin(bool packed) {
  writer_.reset();
  files_.emplace();
  if (packed) {
    settings_.home = context_.folder.home();
    settings_.prefix = context_.run + "/";
  }
  writer_.emplace(context_.spec, settings_, fragment_, kept_, *files_,
                  packed ? std::optional(done_) : std::nullopt);
  age_.Lap();
}

Status Pieces::Write(Computed computed) {
  const Stopwatch watch;
  const RowSet& rows = computed.rows;
  intact_ = false;
  if (computed.values) {
    const Status status = writer_->Write(rows, *computed.values);
    ARROW_RETURN_NOT_OK(status.IsInvalid() ? AtRows(status, fragment_.id, rows) : status);
  } else if (computed.failure) {
    writer_->Skip({rows.bounds().begin, *std::move(computed.failure)});
  } else {
    writer_->LeaveOut(rows);
  }
  intact_ = true;
  const int64_t scanned = rows.bounds().end - std::exchange(done_, rows.bounds().end);
  context_.meter.Add({.rows_scanned = scanned, .rows_updated = computed.values ? rows.size() : 0});
  context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
  return Status::OK();
}

Status Pieces::Checkpoint(bool at_once) {
  const bool due =
      1000 * age_.Elapsed() >= static_cast<double>(context_.spec.checkpoint_milliseconds);
  if (!recorded_ || !intact_ || !(due || at_once)) return Status::OK();
  ARROW_RETURN_NOT_OK(Cut(done_));
  Begin(true);
  return Status::OK();
}

Status Pieces::Finish(int64_t end) {
  if (task_.mode != FragmentTask::Mode::kJoin) context_.meter.Add({.rows_scanned = end - done_});
  return Cut(end);
}

Status Pieces::Cut(int64_t end) {
  const Stopwatch watch;
  intact_ = false;
  ARROW_ASSIGN_OR_RAISE(Receipt receipt, writer_->Finish(watched_, end));
  if (recorded_) ARROW_RETURN_NOT_OK(RecordReceipt(context_.folder, receipt, *files_));
  files_->Release();
  output_.receipts.push_back(std::move(receipt));
  context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
  return Status::OK();
}

}  // namespace pennon::job
