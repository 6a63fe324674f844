#include "job/ops/transform/task_runner.h"

#include <arrow/record_batch.h>

#include "job/ops/transform/pieces.h"
#include "job/output/carried_values.h"
#include "job/state/checkpoint.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

using Mode = FragmentTask::Mode;

CallPool::Reply Ready(Result<std::vector<Computed>> computed) {
  std::promise<Result<std::vector<Computed>>> promise;
  promise.set_value(std::move(computed));
  return promise.get_future();
}

/// The part of a batch that has these of its rows.
Result<table::ScanBatch> Narrowed(const table::ScanBatch& batch, RowSet rows) {
  if (rows.size() == batch.rows.size()) return batch;
  arrow::RecordBatchVector runs;
  const RowSet positions = batch.rows.PositionsOf(rows);
  for (const Range run : positions.ranges())
    runs.push_back(batch.values->Slice(run.begin, run.size()));
  ARROW_ASSIGN_OR_RAISE(auto values,
                        runs.size() == 1 ? runs[0] : arrow::ConcatenateRecordBatches(runs, Pool()));
  return table::ScanBatch{batch.fragment_id, std::move(rows), std::move(values)};
}

/// Takes the rows before `end` out of `whole`.
Computed TakeFront(Computed& whole, int64_t end) {
  Computed front{whole.rows.Within({0, end}), whole.values, whole.failure};
  whole.rows = whole.rows.Within({end, INT64_MAX});
  if (whole.values && !whole.rows.empty()) {
    front.values = whole.values->Slice(0, front.rows.size());
    whole.values = whole.values->Slice(front.rows.size());
  }
  return front;
}

bool IsStale(const table::Storage& storage, const table::FragmentEntry& entry) {
  const Result<table::Snapshot> head = table::Snapshot::Open(storage, {});
  if (!head.ok()) return false;
  const table::FragmentEntry* now = head->manifest().FindFragment(entry.id());
  const Result<table::Fragment> fragment = now ? now->Parse() : Status::Invalid("it is gone");
  return !fragment.ok() || fragment->Serialize() != entry.Parse()->Serialize();
}

}  // namespace

/// One task in progress.
class TaskRunner::Fragment {
 public:
  Fragment(TaskRunner& runner, const FragmentTask& task, TaskContext& context)
      : runner_(runner),
        bound_(runner.bound_),
        task_(task),
        context_(context),
        calls_(context.calls),
        tasks_at_once_(runner.settings_.tasks_at_once),
        memory_(context.spec.memory().ForTransform(tasks_at_once_, calls_.count())),
        carried_(context.folder, bound_.inputs, context.spec.targets, task.fragment, task.carried) {
  }

  Status Run(Output& output) {
    ARROW_ASSIGN_OR_RAISE(table::Fragment fragment, task_.fragment.Parse());
    ARROW_ASSIGN_OR_RAISE(KeptCells kept,
                          KeptCells::Of(task_.edits, context_.spec.targets, context_.folder.table(),
                                        task_.fragment, context_.stop));
    pieces_.emplace(task_, std::move(fragment), std::move(kept), bound_.watched, memory_.writer,
                    context_, output);
    if (task_.mode == Mode::kProbe) return Probe();
    if (task_.mode == Mode::kCount) return Count();
    return task_.mode == Mode::kJoin ? Join() : Compute();
  }

  /// Puts down what was computed before a failure. That failure is the one to report.
  void Rescue() {
    if (pieces_) ARROW_UNUSED(pieces_->Checkpoint(true));
  }

 private:
  /// The rows of one batch: those that a call is computing, and those that need none.
  struct Pending {
    CallPool::Reply reply;
    std::vector<Computed> ready;
  };

  table::ScanPlan PlanScan() const {
    return {
        .storage = context_.folder.table(),
        .fragments = {task_.fragment},
        .projection = bound_.inputs,
        .filter = bound_.filter,
        .rows = task_.rows,
        .limit = task_.mode == Mode::kFirstBatch ? context_.spec.batch_size.value_or(1) : INT64_MAX,
        .batch_rows = context_.spec.batch_size,
        .batch_bytes = memory_.batch,
        .ahead_bytes = memory_.read_ahead,
        .ahead_units = static_cast<int>(CeilDiv(Cores(), tasks_at_once_)),
        .stop = context_.stop};
  }

  Status Compute() {
    table::Scan scan(PlanScan());
    // One more than its share of the workers, so that none waits while a result is written.
    const auto most_calls = static_cast<size_t>(CeilDiv(calls_.count(), tasks_at_once_) + 1);
    // What is computed already is written even after a failure, for a checkpoint to keep.
    Result<bool> more = true;
    while (more.ValueOr(false) || !pending_.empty()) {
      if (more.ValueOr(false) && pending_.size() < most_calls) {
        more = StartBatch(scan);
        continue;
      }
      ARROW_RETURN_NOT_OK(FinishBatch());
      if (!pending_.empty()) ARROW_RETURN_NOT_OK(pieces_->Checkpoint(false));
    }
    ARROW_RETURN_NOT_OK(more);
    const bool stopped_early =
        task_.mode == Mode::kFirstBatch && pieces_->done() > task_.rows.begin;
    return pieces_->Finish(stopped_early ? pieces_->done() : task_.rows.end);
  }

  /// Gives false after the last.
  Result<bool> StartBatch(table::Scan& scan) {
    const Stopwatch watch;
    if (!unstarted_) {
      ARROW_ASSIGN_OR_RAISE(unstarted_, scan.Next());
    }
    if (!unstarted_) return false;
    table::ScanBatch batch = *std::exchange(unstarted_, std::nullopt);
    if (const int64_t most = calls_.SqlRowsWithin(memory_.batch); most < batch.rows.size()) {
      unstarted_ = {batch.fragment_id, batch.rows.Slice(most, INT64_MAX),
                    batch.values->Slice(most)};
      batch = {batch.fragment_id, batch.rows.Slice(0, most), batch.values->Slice(0, most)};
    }
    Pending pending;
    RowSet wanted = batch.rows;
    if (!pieces_->kept().empty()) wanted = wanted.Minus(pieces_->kept().left_out());
    ARROW_ASSIGN_OR_RAISE(pending.ready, carried_.Find(batch, wanted, memory_.batch));
    context_.meter.AddCosts({.seconds = {.read = watch.Elapsed()}});
    RowSet carried;
    for (const Computed& each : pending.ready) carried.Add(each.rows);
    if (!carried.empty()) wanted = wanted.Minus(carried);
    if (task_.mode == Mode::kSalvage) wanted.Clear();
    if (wanted.size() + carried.size() < batch.rows.size()) {
      pending.ready.push_back({batch.rows.Minus(wanted).Minus(carried)});
    }
    if (wanted.empty()) {
      pending.reply = Ready(std::vector<Computed>());
    } else {
      ARROW_ASSIGN_OR_RAISE(batch, Narrowed(batch, std::move(wanted)));
      ARROW_ASSIGN_OR_RAISE(pending.reply, Call(batch));
    }
    pending_.push_back(std::move(pending));
    return true;
  }

  /// Writes the oldest batch's rows, in their order.
  Status FinishBatch() {
    ARROW_ASSIGN_OR_RAISE(std::vector<Computed> parts, pending_.front().reply.get());
    std::vector<Computed> ready = std::move(pending_.front().ready);
    pending_.pop_front();
    int64_t end = INT64_MAX;
    if (!parts.empty() && parts.back().put_off) {
      end = parts.back().rows.bounds().begin;
      const table::ScanBatch rest{task_.fragment.id(), parts.back().rows, parts.back().put_off};
      ARROW_ASSIGN_OR_RAISE(pending_.emplace_front().reply, Call(rest));
      parts.pop_back();
    }
    // By their first rows.
    std::map<int64_t, Computed> queue;
    for (auto* some : {&parts, &ready}) {
      for (Computed& part : *some) queue[part.rows.bounds().begin] = std::move(part);
    }
    while (!queue.empty() && queue.begin()->first < end) {
      Computed part = std::move(queue.extract(queue.begin()).mapped());
      const int64_t next = std::min(end, queue.empty() ? INT64_MAX : queue.begin()->first);
      if (part.rows.bounds().end > next) {
        Computed front = TakeFront(part, next);
        const int64_t first = part.rows.bounds().begin;
        queue[first] = std::exchange(part, std::move(front));
      }
      ARROW_RETURN_NOT_OK(pieces_->Write(std::move(part)));
    }
    for (auto& [first, later] : queue) pending_.front().ready.push_back(std::move(later));
    return Status::OK();
  }

  /// SQL puts off the rows that it cannot compute within a batch's memory.
  Result<CallPool::Reply> Call(const table::ScanBatch& batch) {
    const auto sql_bytes = bound_.computation ? std::optional(memory_.batch) : std::nullopt;
    // SQL is too quick to be worth a hand-over, unless that brings in more threads.
    if (bound_.computation && calls_.count() <= tasks_at_once_) {
      return Ready(calls_.CallHere(batch.fragment_id, batch.rows, batch.values, sql_bytes));
    }
    if (!context_.spec.targets.empty()) {
      return calls_.Call(batch.fragment_id, batch.rows, batch.values, sql_bytes);
    }
    const std::lock_guard lock(runner_.first_batch_);
    CallPool::Reply reply = calls_.Call(batch.fragment_id, batch.rows, batch.values, sql_bytes);
    if (runner_.inferred_.empty()) {
      ARROW_ASSIGN_OR_RAISE(std::vector<Computed> computed, reply.get());
      const Status status = InferTargets(computed);
      if (!status.ok())
        calls_.Fail(status);  // Before the next task takes the lock and tries again.
      ARROW_RETURN_NOT_OK(status);
      reply = Ready(std::move(computed));
    }
    pieces_->SetTargets(runner_.inferred_);
    return reply;
  }

  Status InferTargets(const std::vector<Computed>& computed) {
    const auto most = std::ranges::max_element(
        computed, {}, [](const Computed& each) { return each.values ? each.rows.size() : 0; });
    if (!most->values) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(auto fields,
                          table::NewFields(runner_.settings_.taken, context_.spec.file_version,
                                           *most->values->schema(), false));
    if (runner_.settings_.shares_types) {
      ARROW_ASSIGN_OR_RAISE(fields, AgreeOnTargets(context_.folder, std::move(fields)));
    }
    runner_.inferred_ = std::move(fields);
    return Status::OK();
  }

  Status Probe() {
    table::ScanPlan plan = PlanScan();
    plan.limit = 1;
    ARROW_ASSIGN_OR_RAISE(const int64_t matches, table::CountRows(std::move(plan)));
    return matches > 0 ? Status::OK() : pieces_->Finish(task_.rows.end);
  }

  Status Count() {
    table::ScanPlan plan = PlanScan();
    plan.projection = {};
    plan.batch_rows.reset();
    for (table::Scan scan(std::move(plan));;) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, scan.Next());
      if (!batch) return pieces_->Finish(task_.rows.end);
      pieces_->writer().Count(batch->rows);
      context_.meter.Add({.rows_updated = batch->rows.size()});
    }
  }

  Status Join() {
    const Stopwatch watch;
    FragmentWriter& writer = pieces_->writer();
    ARROW_ASSIGN_OR_RAISE(const auto deleted,
                          table::ReadDeletions(context_.folder.table(), pieces_->fragment()));
    int64_t next = 0;
    for (const Receipt& piece : task_.pieces) {
      const Range own{std::exchange(next, piece.rows.end), piece.rows.end};
      ARROW_ASSIGN_OR_RAISE(const auto values,
                            ReceiptValues::Open(context_.folder, piece, context_.spec.targets));
      const RowSet rows = values.changed().Within(own).Minus(*deleted);
      ARROW_RETURN_NOT_OK(writer.Copy(rows, values.stored(), values.Locate(rows)));
      writer.Adopt(piece, own, *deleted);
    }
    context_.meter.AddCosts({.seconds = {.write = watch.Elapsed()}});
    return pieces_->Finish(task_.rows.end);
  }

  TaskRunner& runner_;
  const BoundSpec& bound_;
  const FragmentTask& task_;
  TaskContext& context_;
  CallPool& calls_;
  const int tasks_at_once_;
  const MemoryBudget::TransformShares memory_;
  CarriedValues carried_;
  std::optional<Pieces> pieces_;
  /// The end of a batch that was too long for SQL to take at once.
  std::optional<table::ScanBatch> unstarted_;
  std::deque<Pending> pending_;
};

Status TaskRunner::Run(const FragmentTask& task, TaskContext& context, Output& output) {
  Fragment fragment(*this, task, context);
  Status status = CatchOutOfMemory([&] { return fragment.Run(output); });
  if (status.ok()) return status;
  const bool stale = io::IsNotFound(status) && IsStale(context.folder.table(), task.fragment);
  output.found_stale = output.found_stale || stale;
  if (!stale) context.calls.Fail(status);
  fragment.Rescue();
  return stale ? Status::OK() : status;
}

}  // namespace pennon::job
