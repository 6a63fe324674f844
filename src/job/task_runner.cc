// The memory limit is shared out as a quarter for rows that are read ahead, a quarter for the
// batches in and around the transform, three eighths for the writers and an eighth for metadata.

#include "job/task_runner.h"

#include <arrow/record_batch.h>

#include "job/checkpoint.h"
#include "job/fragment_output.h"
#include "job/reuse.h"
#include "job/stopwatch.h"

namespace pennon::job {
namespace {

using Step = FragmentTask::Step;

/// After a failure, a job with an id has this long to put down what it has computed. Ctrl-C must
/// still act within a second.
constexpr auto kGrace = std::chrono::milliseconds(700);

Workers::Reply Ready(Result<std::vector<Computed>> computed) {
  std::promise<Result<std::vector<Computed>>> promise;
  promise.set_value(std::move(computed));
  return promise.get_future();
}

}  // namespace

/// One task's output, cut into receipts. The first is written as the fragment's final file, which
/// it becomes if there is no other.
class TaskRunner::Pieces {
 public:
  Pieces(TaskRunner& runner, const FragmentTask& task, table::Fragment fragment)
      : runner_(runner), fragment_(std::move(fragment)), done_(task.rows.begin) {
    Begin(task.rows.size() < fragment_.physical_rows || task.step == Step::kFirstBatch);
  }

  const table::Fragment& fragment() const { return fragment_; }
  FragmentOutput& output() { return *output_; }

  Status Write(Computed computed) {
    Stopwatch watch;
    const RowSet& rows = computed.rows;
    intact_ = false;
    if (computed.values) {
      const Status status = output_->Write(rows, *computed.values);
      ARROW_RETURN_NOT_OK(status.IsInvalid() ? AtRows(status, fragment_.id, rows) : status);
      runner_.rows_updated_ += rows.size();
    } else {
      output_->Skip({rows.bounds().begin, std::move(computed.failure)});
    }
    intact_ = true;
    runner_.rows_scanned_ += rows.bounds().end - std::exchange(done_, rows.bounds().end);
    runner_.write_seconds_ += watch.Lap();
    return Status::OK();
  }

  /// Ends a piece at the last row written, if the job can be resumed and it is time; or at once.
  Status Checkpoint(bool at_once) {
    const auto age = std::chrono::steady_clock::now() - started_;
    const bool due = age >= std::chrono::milliseconds(runner_.spec_.checkpoint_milliseconds);
    return resumable() && intact_ && (due || at_once) ? Cut(done_) : Status::OK();
  }

  Status Cut(int64_t end) {
    Stopwatch watch;
    intact_ = false;
    ARROW_ASSIGN_OR_RAISE(Receipt receipt, output_->Finish(runner_.bound_.watched, end));
    if (resumable())
      ARROW_RETURN_NOT_OK(RecordReceipt(*runner_.settings_.folder, runner_.spec_, receipt, *own_));
    own_->Release();
    done_ = end;
    Begin(true);
    runner_.write_seconds_ += watch.Lap();
    return runner_.settings_.accept(std::move(receipt));
  }

  /// Counts the rows up to `end` as scanned, and ends the last piece there.
  Status Finish(int64_t end) {
    runner_.rows_scanned_ += end - done_;
    return Cut(end);
  }

  int64_t done() const { return done_; }

 private:
  bool resumable() const { return runner_.settings_.folder && runner_.settings_.folder->named(); }

  void Begin(bool packed) {
    output_.reset();
    own_.emplace();
    output_.emplace(runner_.spec_, runner_.data_, fragment_,
                    runner_.settings_.folder ? *own_ : *runner_.settings_.owner,
                    packed ? std::optional(done_) : std::nullopt);
    started_ = std::chrono::steady_clock::now();
  }

  TaskRunner& runner_;
  const table::Fragment fragment_;
  int64_t done_;
  /// Whether the piece has rows, and no write of it has failed.
  bool intact_ = false;
  std::chrono::steady_clock::time_point started_;
  std::optional<io::UncommittedFiles> own_;
  std::optional<FragmentOutput> output_;
};

TaskRunner::TaskRunner(Spec& spec, const BoundSpec& bound, Workers& workers, Settings settings)
    : spec_(spec),
      bound_(bound),
      workers_(workers),
      settings_(std::move(settings)),
      data_{settings_.storage,
            spec.targets,
            {.version = spec.file_version,
             .cache_bytes = spec.memory_limit / 8 * 3 / settings_.tasks_at_once,
             .stop = settings_.folder ? workers.stop(kGrace) : workers.stop(),
             .blobs = spec.blobs},
            settings_.folder ? settings_.folder->home() : settings_.storage} {}

JobResult TaskRunner::costs() const {
  return {
      .rows_updated = rows_updated_,
      .seconds = {.read = read_seconds_, .transform = workers_.seconds(), .write = write_seconds_}};
}

Status TaskRunner::Run(const FragmentTask& task) {
  std::optional<Pieces> pieces;
  Status status = CatchOutOfMemory([&] {
    ARROW_ASSIGN_OR_RAISE(table::Fragment fragment, task.fragment.Parse());
    pieces.emplace(*this, task, std::move(fragment));
    if (task.step == Step::kProbe) return Probe(task, *pieces);
    return task.step == Step::kJoin ? Join(task, *pieces) : Compute(task, *pieces);
  });
  if (status.ok()) return status;
  const bool obsolete = io::IsNotFound(status) && IsObsolete(task);
  if (!obsolete) workers_.Fail(status);
  if (pieces) ARROW_UNUSED(pieces->Checkpoint(true));  // The first failure is the one to report.
  return obsolete ? Status::OK() : status;
}

bool TaskRunner::IsObsolete(const FragmentTask& task) const {
  const Result<table::Snapshot> head = table::Snapshot::Open(settings_.storage, {});
  if (!head.ok()) return false;
  const table::FragmentEntry* now = head->manifest().FindFragment(task.fragment.id());
  const Result<table::Fragment> fragment = now ? now->Parse() : Status::Invalid("it is gone");
  return !fragment.ok() || fragment->Serialize() != task.fragment.Parse()->Serialize();
}

table::ScanPlan TaskRunner::PlanScan(const FragmentTask& task) const {
  const int64_t batches_at_once = workers_.count() + 2 * settings_.tasks_at_once;
  return {.storage = settings_.storage,
          .fragments = {task.fragment},
          .projection = bound_.inputs,
          .filter = bound_.filter,
          .rows = task.rows,
          .limit = task.step == Step::kFirstBatch ? spec_.batch_size.value_or(1) : INT64_MAX,
          .batch_rows = spec_.batch_size,
          .batch_bytes = spec_.memory_limit / std::max<int64_t>(8, 2 * batches_at_once),
          .ahead_bytes = spec_.memory_limit / 4 / settings_.tasks_at_once,
          .ahead_units = static_cast<int>(CeilDiv(Cores(), settings_.tasks_at_once)),
          .stop = workers_.stop()};
}

Status TaskRunner::Infer(const arrow::Schema& computed) {
  ARROW_ASSIGN_OR_RAISE(auto fields,
                        NewFields(settings_.taken, spec_.file_version, computed, false));
  if (settings_.folder) {
    ARROW_ASSIGN_OR_RAISE(fields, AgreeOnTargets(*settings_.folder, std::move(fields)));
  }
  spec_.targets = data_.fields = std::move(fields);
  return Status::OK();
}

Result<Workers::Reply> TaskRunner::Call(const table::ScanBatch& batch, int64_t max_bytes) {
  const auto sql_bytes = bound_.computation ? std::optional(max_bytes) : std::nullopt;
  // SQL is too quick to be worth a hand-over, unless that brings in more threads.
  if (bound_.computation && workers_.count() <= settings_.tasks_at_once) {
    return Ready(workers_.CallHere(batch.fragment_id, batch.rows, batch.values, sql_bytes));
  }
  const std::lock_guard lock(first_batch_);
  Workers::Reply reply = workers_.Call(batch.fragment_id, batch.rows, batch.values, sql_bytes);
  if (!data_.fields.empty()) return reply;
  ARROW_ASSIGN_OR_RAISE(std::vector<Computed> computed, reply.get());
  const auto most = std::ranges::max_element(
      computed, {}, [](const Computed& each) { return each.values ? each.rows.size() : 0; });
  if (const Status status = most->values ? Infer(*most->values->schema()) : Status::OK();
      !status.ok()) {
    workers_.Fail(status);  // Before the next task takes the lock and tries again.
    return status;
  }
  return Ready(std::move(computed));
}

Status TaskRunner::Compute(const FragmentTask& task, Pieces& pieces) {
  const table::ScanPlan plan = PlanScan(task);
  table::Scan scan(plan);
  Reuse reuse(spec_, bound_, settings_.storage, *data_.home, task);
  // One more than its share of the workers, so that none waits while a result is written.
  const auto most_calls =
      static_cast<size_t>(CeilDiv(workers_.count(), settings_.tasks_at_once) + 1);
  std::deque<Workers::Reply> calls;
  std::optional<table::ScanBatch> batch;
  bool more = true;
  const auto start_call = [&] {
    Stopwatch watch;
    if (!batch) {
      ARROW_ASSIGN_OR_RAISE(batch, scan.Next());
    }
    more = batch.has_value();
    if (!more) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(Computed first, reuse.First(*batch, plan.batch_bytes));
    read_seconds_ += watch.Lap();
    const int64_t most = first.values ? INT64_MAX : workers_.SqlRowsWithin(plan.batch_bytes);
    const int64_t count = std::min(first.rows.size(), most);
    table::ScanBatch head = *std::exchange(batch, std::nullopt);
    if (count < head.rows.size()) {
      batch = {head.fragment_id, head.rows.Slice(count, INT64_MAX), head.values->Slice(count)};
      head = {head.fragment_id, head.rows.Slice(0, count), head.values->Slice(0, count)};
    }
    ARROW_ASSIGN_OR_RAISE(auto reply, first.values ? Ready(std::vector{std::move(first)})
                                                   : Call(head, plan.batch_bytes));
    calls.push_back(std::move(reply));
    return Status::OK();
  };
  // What is computed already is written even after a failure, for a checkpoint to keep.
  Status reading;
  while (more || !calls.empty()) {
    if (more && calls.size() < most_calls) {
      reading = start_call();
      more = more && reading.ok();
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(std::vector<Computed> computed, calls.front().get());
    calls.pop_front();
    for (Computed& each : computed) {
      if (each.put_off) {
        const table::ScanBatch rest{task.fragment.id(), each.rows, each.put_off};
        ARROW_ASSIGN_OR_RAISE(calls.emplace_front(), Call(rest, plan.batch_bytes));
      } else {
        ARROW_RETURN_NOT_OK(pieces.Write(std::move(each)));
      }
    }
    if (!calls.empty()) ARROW_RETURN_NOT_OK(pieces.Checkpoint(false));
  }
  ARROW_RETURN_NOT_OK(reading);
  const bool stopped_early = task.step == Step::kFirstBatch && pieces.done() > task.rows.begin;
  return pieces.Finish(stopped_early ? pieces.done() : task.rows.end);
}

Status TaskRunner::Probe(const FragmentTask& task, Pieces& pieces) {
  table::ScanPlan plan = PlanScan(task);
  plan.limit = 1;
  ARROW_ASSIGN_OR_RAISE(const int64_t matches, table::CountRows(std::move(plan)));
  return matches > 0 ? Status::OK() : pieces.Finish(task.rows.end);
}

Status TaskRunner::Join(const FragmentTask& task, Pieces& pieces) {
  Stopwatch watch;
  ARROW_ASSIGN_OR_RAISE(const auto deleted,
                        table::ReadDeletions(settings_.storage, pieces.fragment()));
  int64_t next = 0;
  for (const Receipt& piece : task.pieces) {
    const Range own{std::exchange(next, piece.rows.end), piece.rows.end};
    ARROW_ASSIGN_OR_RAISE(const auto values,
                          ReceiptValues::Open(*data_.home, piece, spec_.targets));
    const RowSet rows = values.changed().Within(own).Minus(*deleted);
    ARROW_RETURN_NOT_OK(pieces.output().Copy(rows, values.stored(), values.Locate(rows)));
    for (const Failure& failure : piece.failures) {
      if (failure.row >= own.begin) pieces.output().Skip(failure);
    }
  }
  write_seconds_ += watch.Lap();
  return pieces.Cut(task.rows.end);
}

PerWorker WorkerFunctions(const Transform& transform, const BoundSpec& bound) {
  if (const auto* own = std::get_if<PerWorker>(&transform)) return *own;
  BatchFunction shared = [&bound](const Workers::Batch& rows) {
    return bound.computation->Evaluate(*rows);
  };
  if (const auto* function = std::get_if<BatchFunction>(&transform)) shared = std::cref(*function);
  return {[shared]() -> Result<BatchFunction> { return shared; }};
}

}  // namespace pennon::job
