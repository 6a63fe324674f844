#include "job/ops/transform/fragment_run.h"

#include <arrow/record_batch.h>

#include "base/memory.h"
#include "job/ops/transform/completion.h"
#include "table/computed/survey.h"

namespace pennon::job {
namespace {

using Mode = FragmentTask::Mode;

/// For SQL, whose batches are otherwise sized by its inputs alone.
constexpr int64_t kGraftedRows = 1 << 15;

/// The part of a batch that has these of its rows.
Result<table::ScanBatch> Narrowed(const table::ScanBatch& batch, RowSet rows) {
  if (rows.size() == batch.rows.size()) return batch;
  ARROW_ASSIGN_OR_RAISE(auto values, RowsAt(batch.values, batch.rows.PositionsOf(rows)));
  return table::ScanBatch{batch.fragment_id, std::move(rows), std::move(values)};
}

}  // namespace

FragmentRun::FragmentRun(TaskRunner& runner, const FragmentTask& task, TaskContext& context,
                         std::shared_ptr<Scheduler::Inbox> inbox, int64_t tag)
    : runner_(runner),
      bound_(runner.bound()),
      task_(task),
      context_(context),
      inbox_(std::move(inbox)),
      tag_(tag),
      memory_(runner.memory(context)),
      carried_(context.folder, bound_.inputs, context.spec.targets, task.fragment, task.carried),
      chosen_(task.chosen),
      scanned_(task.rows.begin) {}

Status FragmentRun::Begin() {
  ARROW_ASSIGN_OR_RAISE(table::Fragment fragment, task_.fragment.Parse());
  ARROW_ASSIGN_OR_RAISE(KeptCells kept,
                        KeptCells::Of(task_.edits, context_.spec.targets, context_.folder.table(),
                                      task_.fragment, context_.stop));
  ARROW_ASSIGN_OR_RAISE(const bool moves_rows, DecideToMoveRows(fragment));
  pieces_.emplace(task_, std::move(fragment), std::move(kept), bound_.watched, memory_.writer,
                  moves_rows, context_, output_);
  if (task_.mode == Mode::kProbe) return Probe();
  if (task_.mode == Mode::kCount) return Count();
  if (task_.mode == Mode::kJoin) return Join();
  if (bound_.is_stamped()) {
    ARROW_ASSIGN_OR_RAISE(stamper_, Stamper::Open(*bound_.computed, context_.folder.table(),
                                                  pieces_->fragment(), context_.spec.deduplicate));
  }
  ARROW_ASSIGN_OR_RAISE(graft_,
                        Graft::Open(context_.spec, context_.folder.table(), pieces_->fragment()));
  table::ScanPlan plan = PlanScan();
  if (graft_) {
    plan.batch_rows =
        std::min(plan.batch_rows.value_or(kGraftedRows), graft_->RowsIn(memory_.batch / 2));
  }
  scan_.emplace(std::move(plan));
  return ReadNext();
}

Result<bool> FragmentRun::DecideToMoveRows(const table::Fragment& fragment) {
  const table::Storage& storage = context_.folder.table();
  const bool whole = task_.size() == fragment.physical_rows && task_.mode != Mode::kProbe;
  if (context_.spec.update_mode == UpdateMode::kColumns || !whole) return false;
  int64_t rows = 0;
  if (task_.mode == Mode::kJoin) {
    for (const Receipt& piece : task_.pieces) rows += piece.rows_updated;
  } else {
    if (!chosen_) {
      ARROW_ASSIGN_OR_RAISE(chosen_, table::MatchingRows(storage, task_.fragment, bound_.filter,
                                                         task_.rows, context_.stop));
    }
    rows = chosen_->size();
  }
  return ShouldMoveRows(context_.spec, storage, fragment, rows);
}

table::ScanPlan FragmentRun::PlanScan() const {
  return {
      .storage = context_.folder.table(),
      .fragments = {task_.fragment},
      .projection = bound_.inputs,
      .filter = chosen_ ? std::nullopt : bound_.filter,
      .rows = task_.rows,
      .excluded = chosen_ ? chosen_->Minus(task_.answered).Complement(task_.rows) : task_.answered,
      .limit = task_.mode == Mode::kFirstBatch ? context_.spec.batch_size.value_or(1) : INT64_MAX,
      .batch_rows = context_.spec.batch_size,
      .allows_short_batches = bound_.computation.has_value(),
      .batch_bytes = memory_.batch,
      .ahead_bytes = memory_.read_ahead,
      .ahead_shares = [&runner = runner_] { return runner.read_ahead_shares(); },
      .ahead_units = static_cast<int>(CeilDiv(Cores(), runner_.threads())),
      .stop = context_.stop};
}

Status FragmentRun::ReadNext() {
  const Stopwatch watch;
  ARROW_ASSIGN_OR_RAISE(next_, scan_->Next());
  if (!next_) scan_.reset();
  context_.meter.AddCosts({.seconds = {.read = watch.Elapsed()}});
  return Status::OK();
}

void FragmentRun::NoteScanned(int64_t end, int64_t matching) {
  const Range passed{std::exchange(scanned_, end), end};
  context_.meter.Add(
      {.rows_scanned = passed.size() - task_.answered.Within(passed).size() - matching});
}

Status FragmentRun::StartBatch() {
  if (!put_off_.empty()) {
    Submit(std::move(put_off_.extract(put_off_.begin()).mapped()));
    return Status::OK();
  }
  // The batch is let go before the next is read, so that its memory can serve that read.
  ARROW_RETURN_NOT_OK(Start(*std::exchange(next_, std::nullopt)));
  return ReadNext();
}

Status FragmentRun::Start(const table::ScanBatch& batch) {
  const Stopwatch watch;
  if (stamper_) ARROW_RETURN_NOT_OK(stamper_->NoteInputs(batch, memory_.batch));
  RowSet wanted = batch.rows;
  ARROW_ASSIGN_OR_RAISE(std::vector<Computed> ready, AnswerWithoutCalls(batch, wanted));
  context_.meter.AddCosts({.rows_computed = wanted.size(), .seconds = {.read = watch.Elapsed()}});
  NoteScanned(batch.rows.bounds().end, batch.rows.size());
  answers_.Await(batch.rows, BytesOf(*batch.values));
  for (Computed& each : ready) ARROW_RETURN_NOT_OK(Accept(std::move(each)));
  if (!wanted.empty()) {
    ARROW_ASSIGN_OR_RAISE(table::ScanBatch rest, Narrowed(batch, std::move(wanted)));
    Submit(std::move(rest));
  }
  return Status::OK();
}

Result<std::vector<Computed>> FragmentRun::AnswerWithoutCalls(const table::ScanBatch& batch,
                                                              RowSet& wanted) {
  RowSet left_out = wanted.Intersection(pieces_->kept().left_out().Within(wanted.bounds()));
  left_out = left_out.Union(wanted.Intersection(task_.cleared.Within(wanted.bounds())));
  if (!left_out.empty()) wanted = wanted.Minus(left_out);
  ARROW_ASSIGN_OR_RAISE(std::vector<Computed> ready, carried_.Find(batch, wanted, memory_.batch));
  RowSet carried;
  for (Computed& each : ready) {
    if (stamper_) ARROW_RETURN_NOT_OK(stamper_->Confirm(std::move(each)).Value(&each));
    carried.Add(each.rows);
  }
  std::erase_if(ready, [](const Computed& each) { return each.rows.empty(); });
  if (!carried.empty()) wanted = wanted.Minus(carried);
  if (task_.mode == Mode::kSalvage) left_out = left_out.Union(std::exchange(wanted, {}));
  if (!left_out.empty()) ready.push_back({std::move(left_out)});

  if (Duplicates* duplicates = runner_.duplicates(); duplicates && !wanted.empty()) {
    Duplicates::Followers followers = duplicates->Claim(wanted, stamper_->KeysOf(wanted));
    wanted = wanted.Minus(followers.rows);
    if (!followers.rows.empty()) followers_.push_back(std::move(followers));
  }
  return ready;
}

void FragmentRun::Submit(table::ScanBatch batch) {
  Scheduler& calls = context_.calls;
  unanswered_ += batch.rows.size();
  Scheduler::Request request{inbox_, tag_, batch.fragment_id, std::move(batch.rows),
                             std::move(batch.values)};
  // SQL is too quick to be worth a hand-over, unless that brings in more threads.
  if (bound_.computation && calls.limits().concurrency <= runner_.threads()) {
    calls.CallHere(std::move(request));
  } else {
    calls.Submit(std::move(request));
  }
}

Status FragmentRun::Take(Computed answer) {
  unanswered_ -= answer.rows.size();
  if (answer.put_off) {
    const int64_t first = answer.rows.bounds().begin;
    table::ScanBatch rest{task_.fragment.id(), std::move(answer.rows), std::move(answer.put_off)};
    if (!given_up_) put_off_.emplace(first, std::move(rest));
    return Status::OK();
  }
  // A failure that gets a stamp needs the columns' types too.
  const bool needs_types = answer.values || (answer.failure && stamper_);
  if (!needs_types || runner_.columns(context_.spec)) return AcceptGiven(std::move(answer));
  context_.meter.Add({.rows_scanned = answer.rows.size(), .rows_updated = answer.rows.size()});
  if (answer.values) untyped_bytes_ += BytesOf(*answer.values);
  untyped_.push_back(std::move(answer));
  return Status::OK();
}

Status FragmentRun::AcceptGiven(Computed answer) {
  if (graft_ && answer.values) {
    const auto whole = graft_->Apply(answer.rows, *answer.values);
    if (!whole.ok()) return AtRows(whole.status(), task_.fragment.id(), answer.rows);
    answer.values = *whole;
  }
  return Accept(std::move(answer));
}

Status FragmentRun::Accept(Computed answer) {
  std::vector<Computed> parts;
  Status status;
  if (answer.values) {
    const ResultColumns& columns = *runner_.columns(context_.spec);
    pieces_->SetTargets(columns.fields());
    status = columns.Convert(std::move(answer), task_.fragment.id(), context_.calls.failed_rows(),
                             parts);
  } else {
    parts.push_back(std::move(answer));
  }
  for (Computed& part : parts) status &= AcceptConverted(std::move(part));
  return status;
}

Status FragmentRun::AcceptConverted(Computed answer) {
  context_.meter.Add({.rows_scanned = answer.rows.size(),
                      .rows_updated = answer.values ? answer.rows.size() : 0,
                      .rows_failed = answer.failure ? 1 : 0});
  if (Duplicates* duplicates = runner_.duplicates()) {
    if (answer.values || answer.failure) duplicates->Note(answer, stamper_->KeysOf(answer.rows));
  }
  // If a whole first batch fails, its rows are tried again once the columns have their types.
  const ResultColumns* columns = bound_.computed ? runner_.columns(context_.spec) : nullptr;
  if (columns != nullptr && stamper_) {
    const RowSet rows = answer.rows;
    pieces_->SetTargets(columns->fields());
    Result<Computed> stamped = stamper_->Stamp(std::move(answer), *columns);
    if (!stamped.ok()) return AtRows(stamped.status(), task_.fragment.id(), rows);
    answer = *std::move(stamped);
  } else if (columns != nullptr && !answer.values) {
    ARROW_ASSIGN_OR_RAISE(answer.values, columns->Nulls(answer.rows.size()));
  }
  answers_.Add(std::move(answer));
  return Status::OK();
}

Status FragmentRun::AcceptFollowers() {
  for (Duplicates::Followers& followers : std::exchange(followers_, {})) {
    if (!followers.answered()) {
      followers_.push_back(std::move(followers));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(std::vector<Computed> gathered, followers.Gather());
    for (Computed& answer : gathered) ARROW_RETURN_NOT_OK(AcceptConverted(std::move(answer)));
  }
  return Status::OK();
}

Status FragmentRun::AcceptUntyped(bool must) {
  if (untyped_.empty()) return Status::OK();
  if (const Status status = runner_.InferColumns(untyped_, context_); !status.ok()) {
    if (must) untyped_.clear();
    return must ? status : Status::OK();
  }
  Status status;
  untyped_bytes_ = 0;
  for (Computed& answer : std::exchange(untyped_, {})) {
    context_.meter.Add({.rows_scanned = -answer.rows.size(), .rows_updated = -answer.rows.size()});
    status &= Accept(std::move(answer));
  }
  return status;
}

Status FragmentRun::Write(bool urgent) {
  // Fewer would have a file open for each of many small fragments.
  constexpr int64_t kWorthWriting = 256 << 10;
  constexpr size_t kRowsForTypes = 256;
  constexpr double kShortestBlock = 1;
  if (!pieces_ || finished_) return Status::OK();
  const bool due = pieces_->checkpoint_is_due();
  const bool enough = context_.calls.callable().per_row
                          ? untyped_.size() >= kRowsForTypes || untyped_bytes_ >= memory_.batch ||
                                (unanswered_ == 0 && !has_rows())
                          : unanswered_ == 0;
  if (enough || due || runner_.columns(context_.spec)) ARROW_RETURN_NOT_OK(AcceptUntyped(enough));
  ARROW_RETURN_NOT_OK(AcceptFollowers());
  if (done()) return Status::OK();
  if (due || urgent || answers_.answer_bytes() >= kWorthWriting) {
    ARROW_RETURN_NOT_OK(WriteInOrder());
  }
  if (due) ARROW_RETURN_NOT_OK(pieces_->Checkpoint());

  if (blocked_row_ < answers_.frontier()) {
    blocked_row_ = answers_.last_held();
    blocked_for_.Lap();
  }
  const double blocked = blocked_for_.Elapsed();
  const bool overdue = 1000 * blocked >= static_cast<double>(context_.spec.checkpoint_milliseconds);
  if (!pieces_->recorded() || blocked < kShortestBlock || !(urgent || overdue)) return Status::OK();
  blocked_row_ = -1;
  return pieces_->WriteAside(answers_.TakeBefore(INT64_MAX));
}

Status FragmentRun::WriteInOrder() {
  for (Computed& answer : answers_.TakeBefore(answers_.frontier())) {
    ARROW_RETURN_NOT_OK(pieces_->Write(std::move(answer)));
  }
  return Status::OK();
}

int64_t FragmentRun::held_bytes() const {
  // The share of the writers is for the fragments that are being scanned.
  const int64_t buffered = scan_ || !pieces_ ? 0 : std::min(pieces_->bytes(), memory_.writer);
  return answers_.input_bytes() + answers_.answer_bytes() + untyped_bytes_ + buffered;
}

void FragmentRun::GiveUp(bool stale) {
  given_up_ = true;
  output_.found_stale = output_.found_stale || stale;
  next_.reset();
  put_off_.clear();
  followers_.clear();
  scan_.reset();
}

bool FragmentRun::done() const { return !has_rows() && unanswered_ == 0 && followers_.empty(); }

Status FragmentRun::WriteRest() {
  if (given_up_ || finished_) return Status::OK();
  ARROW_RETURN_NOT_OK(AcceptUntyped(true));
  return WriteInOrder();
}

bool FragmentRun::finishes_small() const {
  constexpr int64_t kPartOfWriterShare = 16;
  // Earlier pieces may have to be joined with the last.
  const bool only_piece =
      task_.mode == Mode::kCompute && task_.pieces.empty() && output_.receipts.empty();
  return !given_up_ && only_piece &&
         pieces_->GuessFileBytes() <= memory_.writer / kPartOfWriterShare;
}

Status FragmentRun::Finish() {
  if (given_up_ || finished_) return Status::OK();
  const bool stopped_early = task_.mode == Mode::kFirstBatch && scanned_ > task_.rows.begin;
  if (task_.mode != Mode::kJoin && !stopped_early) NoteScanned(task_.rows.end, 0);
  ARROW_RETURN_NOT_OK(pieces_->Finish(stopped_early ? scanned_ : task_.rows.end));
  finished_ = true;
  return task_.chosen && task_.mode == Mode::kCompute ? Complete() : Status::OK();
}

Status FragmentRun::Complete() {
  if (const auto task = JoinAfter(task_, output_.receipts)) {
    FragmentRun join(runner_, *task, context_, inbox_, tag_);
    ARROW_RETURN_NOT_OK(join.Begin());
    ARROW_RETURN_NOT_OK(join.Finish());
    std::ranges::move(join.Close().receipts, std::back_inserter(output_.receipts));
  }
  const Receipt& last = output_.receipts.back();
  if (!task_.outputs_intact || !last.Completes(task_.fragment)) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(auto stamps,
                        WithStampsOnly(last, pieces_->fragment(), bound_.watched, context_));
  if (stamps) output_.receipts.push_back(*std::move(stamps));
  return Status::OK();
}

// The failure that has ended the task is the one to report.
Output FragmentRun::Close() {
  if (!finished_ && pieces_ && pieces_->recorded()) {
    ARROW_UNUSED(CatchOutOfMemory([&] {
      ARROW_UNUSED(AcceptUntyped(false));
      ARROW_RETURN_NOT_OK(WriteInOrder());
      ARROW_RETURN_NOT_OK(pieces_->Checkpoint());
      return pieces_->WriteAside(answers_.TakeBefore(INT64_MAX));
    }));
  }
  return std::move(output_);
}

Status FragmentRun::Probe() {
  table::ScanPlan plan = PlanScan();
  plan.limit = 1;
  ARROW_ASSIGN_OR_RAISE(const int64_t matches, table::CountRows(std::move(plan)));
  finished_ = matches > 0;  // Without a receipt, the rows are computed in the next step.
  return Status::OK();
}

Status FragmentRun::Count() {
  table::ScanPlan plan = PlanScan();
  plan.projection = {};
  plan.batch_rows.reset();
  for (table::Scan scan(std::move(plan));;) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
    if (!batch) return Status::OK();
    pieces_->writer().Count(batch->rows);
    context_.meter.Add({.rows_updated = batch->rows.size()});
  }
}

Status FragmentRun::Join() {
  const Stopwatch watch;
  FragmentWriter& writer = pieces_->writer();
  ARROW_ASSIGN_OR_RAISE(const auto deleted,
                        table::ReadDeletions(context_.folder.table(), pieces_->fragment()));
  std::vector<const Receipt*> pieces;
  pieces.reserve(task_.pieces.size());
  for (const Receipt& piece : task_.pieces) pieces.push_back(&piece);
  std::map<const Receipt*, ReceiptValues> opened;
  for (const auto& [own, piece] : ShareRows(pieces)) {
    std::erase_if(opened,
                  [first = own.begin](auto& each) { return each.first->rows.end <= first; });
    if (!opened.contains(piece)) {
      ARROW_ASSIGN_OR_RAISE(opened[piece],
                            ReceiptValues::Open(context_.folder, *piece, context_.spec.targets));
    }
    const ReceiptValues& values = opened[piece];
    const RowSet rows = values.changed().Within(own).Minus(deleted->Within(own));
    ARROW_RETURN_NOT_OK(writer.Copy(rows, values.stored(), values.Locate(rows)));
    writer.Adopt(*piece, own, *deleted);
  }
  context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
  return Status::OK();
}

}  // namespace pennon::job
