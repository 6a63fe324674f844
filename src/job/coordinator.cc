#include "job/coordinator.h"

#include "base/periodic.h"
#include "base/random.h"
#include "base/task.h"
#include "job/output/graft.h"
#include "job/state/checkpoint.h"
#include "job/state/ending.h"
#include "job/state/replay.h"
#include "table/computed/stamp.h"

namespace pennon::job {
namespace {

/// The rounds without calls that follow those of `conflict_retries`.
constexpr int kSalvageRounds = 2;
/// How often one try at a commit may find files gone.
constexpr int kMostLosses = 10;
/// Leaves a stopped job four days to be resumed before Lance's cleanup takes its newer files.
constexpr auto kShelterAge = std::chrono::days(3);
constexpr int64_t kWatchesBetweenShelterings = 60;

bool IsKind(const Status& status, ErrorKind kind) { return !status.ok() && KindOf(status) == kind; }

table::CommitNote NoteFor(table::CommitNote note, const Spec& spec) {
  for (const file::Field& target : spec.targets) {
    if (!table::IsStampField(target)) note.columns.push_back(target.name);
  }
  return note;
}

}  // namespace

Coordinator::Coordinator(Job job, CoordinatorOptions options)
    : job_(std::move(job)), options_(std::move(options)), run_(RandomUuid().substr(0, 8)) {}

Result<Outcome> Coordinator::Run(Operation& operation) {
  const Status status = CatchOutOfMemory([&] {
    ARROW_RETURN_NOT_OK(Begin(operation));
    while (!outcome_) {
      ARROW_RETURN_NOT_OK(step_.tasks > 0 ? Advance() : TryCommit(runner_.stop()).status());
    }
    return Status::OK();
  });
  if (!status.ok()) return WindUp(status);
  if (!outcome_->result.replayed) ARROW_UNUSED(runner_.Report());  // It is too late to stop.
  return *outcome_;
}

Status Coordinator::Begin(Operation& operation) {
  operation_ = &operation;
  const bool may_have_past = !job_.is_new || options_.job_outlives_run;
  if (job_.recorded && may_have_past) ARROW_RETURN_NOT_OK(LookForCommit(job_.head));
  if (outcome_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(history_,
                        HistoryFromStart(job_.folder, job_.spec, job_.head, operation.watched()));
  if (options_.checkpoints && job_.folder.named() && may_have_past && !job_.spec.dry_run) {
    ARROW_RETURN_NOT_OK(LoadCheckpoint());
  }
  if (options_.follows_writers) ARROW_RETURN_NOT_OK(history_->AdvanceTo(job_.head));
  if (options_.adopts_appended_rows) history_->ForgetAppends();
  return PlanStep();
}

Status Coordinator::LoadCheckpoint() {
  ARROW_ASSIGN_OR_RAISE(std::vector<Receipt> receipts, ReadReceipts(job_.folder));
  for (Receipt& receipt : receipts) receipt.ReopenFailures();
  if (job_.spec.targets.empty()) {
    ARROW_ASSIGN_OR_RAISE(job_.spec.targets, ReadTargets(job_.folder));
  }
  if (!receipts.empty()) Note(LogLevel::kInfo, "resuming from ", receipts.size(), " receipts");
  outputs_.Add({std::move(receipts)});
  return Status::OK();
}

JobState Coordinator::State() {
  const int64_t left = int64_t{options_.conflict_retries} - rounds_;
  const Patience patience = left > 0                 ? Patience::kRedo
                            : left > -kSalvageRounds ? Patience::kSalvage
                                                     : Patience::kNone;
  return {job_.head, *history_, outputs_, patience};
}

Status Coordinator::Follow(const table::Snapshot& head, const StopCheck& stop) {
  if (head.version() > job_.head.version()) {
    Note(LogLevel::kDebug, "other writers have made version ", head.version());
  }
  const Status status = options_.follows_writers ? history_->AdvanceTo(head) : Status::OK();
  job_.head = status.ok() ? head : history_->head();
  ARROW_RETURN_NOT_OK(status);
  return operation_->Follow(*history_, stop);
}

Status Coordinator::PlanStep(std::string_view redo_reason) {
  const Stopwatch watch;
  const JobState state = State();
  // Catches up with whatever a watch that was cut short has left.
  ARROW_RETURN_NOT_OK(operation_->Follow(*history_, runner_.stop()));
  ARROW_ASSIGN_OR_RAISE(step_, operation_->Plan(state));
  planned_version_ = job_.head.version();
  runner_.meter().AddCosts({.seconds = {.plan = watch.Elapsed()}});
  runner_.Begin(*operation_, step_, job_.head);
  if (step_.tasks == 0) return Status::OK();
  if (!step_.redo_reason.empty()) {
    if (!redo_reason.empty()) step_.redo_reason = redo_reason;
    if (state.patience == Patience::kNone) return CommitConflict(step_.redo_reason);
    Note(LogLevel::kInfo, "round ", ++rounds_, " of redoing, since ", step_.redo_reason);
  }
  Note(LogLevel::kInfo, "planned ", step_.tasks, step_.tasks == 1 ? " task to " : " tasks to ",
       step_.purpose, ", on version ", planned_version_);
  return Status::OK();
}

Status Coordinator::Advance() {
  std::atomic<bool> over = false;
  const StopCheck until_over(
      [&] { return over ? Status::Cancelled("the step is over") : Status::OK(); });
  Status status;
  {
    std::mutex beside;
    const auto in_turn = [&](void (Coordinator::*work)(const StopCheck&)) {
      return [&, work] {
        const std::lock_guard lock(beside);
        (this->*work)(until_over);
      };
    };
    const std::jthread watcher =
        RunPeriodically(options_.watch_period, in_turn(&Coordinator::Watch));
    std::jthread committer;
    if (options_.commit_period) {
      committer = RunPeriodically(*options_.commit_period, in_turn(&Coordinator::CommitFinished));
    }
    status = runner_.Run();
    over = true;
  }
  ARROW_RETURN_NOT_OK(status & runner_.HandOver(outputs_));
  // A commit beside the step may have failed after its last task.
  if (options_.commit_period) ARROW_RETURN_NOT_OK(runner_.failure());
  ARROW_RETURN_NOT_OK(runner_.Report());
  if (runner_.found_stale()) {
    ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, job_.head.Latest());
    ARROW_RETURN_NOT_OK(Follow(head, runner_.stop()));
  }
  return PlanStep();
}

Status Coordinator::Advance(std::span<const std::string> results) {
  const Status status = runner_.Import(results);
  ARROW_RETURN_NOT_OK(status & runner_.HandOver(outputs_));
  return PlanStep();
}

// Following now ends a doomed job early, and reads the log before a cleanup can remove it. Any
// other failure shows again at the commit, if it lasts.
void Coordinator::Watch(const StopCheck& stop) {
  const Status status = CatchOutOfMemory([&] {
    if (watches_++ % kWatchesBetweenShelterings == 0 && !job_.spec.dry_run) {
      ARROW_RETURN_NOT_OK(files_.Shelter(kShelterAge, INT64_MAX, stop));
    }
    ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, job_.head.Latest());
    return Follow(head, stop);
  });
  if (IsKind(status, ErrorKind::kCommitConflict)) runner_.Fail(status);
}

// After any other failure, the same work is proposed again at the next period.
void Coordinator::CommitFinished(const StopCheck& stop) {
  if (!runner_.failure().ok()) return;
  if (const Status synced = runner_.HandOver(outputs_); !synced.ok()) return runner_.Fail(synced);
  const Status status = CatchOutOfMemory([&] { return CommitProposal(true, stop).status(); });
  if (may_have_landed_ || IsKind(status, ErrorKind::kCommitConflict)) {
    runner_.Fail(status);
  } else if (!status.ok() && !status.IsCancelled()) {
    Note(LogLevel::kInfo, "finished work could not be committed yet: ", status.message());
  }
}

Status Coordinator::LookForCommit(const table::Snapshot& head) {
  // No intent can have landed while the table is still at the version that this driver began on.
  const bool unchanged = job_.is_new && head.version() == job_.folder.record().version;
  ARROW_ASSIGN_OR_RAISE(const std::optional<CommitRecord> commit,
                        unchanged ? ReadResult(job_.folder) : FindCommit(job_.folder, head));
  if (!commit) return Status::OK();
  // It does what that driver left undone, or else the next call will.
  if (!job_.spec.dry_run) ARROW_UNUSED(Conclude(job_.folder, *commit));
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot latest,
                        head.version() < commit->result.version ? head.Latest() : head);
  ARROW_RETURN_NOT_OK(CheckIsReplay(job_.folder, *commit, operation_->source_hash(), latest));
  outcome_ = {commit->result, latest};
  outcome_->result.replayed = true;
  outcome_->result.dry_run = job_.spec.dry_run;
  Note(LogLevel::kInfo, "already ran, with version ", commit->result.version, " as its result");
  return Status::OK();
}

Result<table::Snapshot> Coordinator::CommitProposal(bool midway, const StopCheck& stop) {
  committing_.Lap();
  files_.BeginCommit();
  io::UncommittedFiles transaction;
  RowMover mover(job_.spec, job_.folder, run_, transaction, stop);
  int tries = 0;
  const auto derive = [&](const table::Snapshot& head) {
    if (tries++ > 0) Note(LogLevel::kInfo, "another writer committed first; trying again");
    return Derive(head, midway, mover, stop);
  };
  may_have_landed_ = true;
  const Result<table::Snapshot> made = table::Commit(job_.head, derive, transaction, stop);
  if (made.ok() && proposal_) files_.NoteCommitted(proposal_->files, outputs_);
  may_have_landed_ = IsKind(made.status(), ErrorKind::kCommitUnknown);
  ARROW_ASSIGN_OR_RAISE(table::Snapshot head, made);
  if (outcome_ || !proposal_) return head;

  const JobResult& result = proposal_->result;
  if (head.version() > job_.head.version() || !midway) {
    Note(LogLevel::kInfo,
         head.version() > job_.head.version() ? "committed version "
                                              : "committed nothing on version ",
         head.version(), ": ", result.rows_updated, " rows updated, ", result.rows_kept, " kept, ",
         result.rows_pending, " pending");
  }
  ARROW_RETURN_NOT_OK(operation_->NoteCommit(job_.head, head, outputs_));
  if (midway || proposal_->more_follows) {
    runner_.meter().AddCosts({.seconds = {.commit = committing_.Lap()}});
    history_->Watch(operation_->watched());
    ARROW_RETURN_NOT_OK(Follow(head, stop));
  }
  return head;
}

Result<bool> Coordinator::TryCommit(const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(const table::Snapshot head, CommitProposal(false, stop));
  if (outcome_ || !proposal_) return outcome_.has_value();
  if (proposal_->more_follows) {
    rounds_ = 0;
    ARROW_RETURN_NOT_OK(PlanStep());
    return false;
  }
  const bool committed = head.version() > job_.head.version();
  const CommitRecord record = RecordOf(head.version());
  outcome_ = {record.result, head};
  if (job_.spec.dry_run) return true;
  if (!job_.recorded) {
    files_.DiscardUncommitted(outputs_);
    return true;
  }
  // Without a commit of its own, this run cannot rule out that another driver's is about to land.
  if (announced_ && (!committed || !job_.folder.named())) WithdrawIntent(job_.folder, run_);
  // Failures no longer count: the next call of the job, or a cleanup, does what is left.
  const OwnCommits own{head, files_.committed()};
  ARROW_UNUSED(options_.commit_period ? Dissolve(job_.folder, own)
                                      : Conclude(job_.folder, record, committed ? &own : nullptr));
  return true;
}

Result<std::optional<Proposal>> Coordinator::Propose(const JobState& state, const StopCheck& stop) {
  Result<Proposal> proposal = operation_->Apply(state);
  // To move rows, it reads the job's own files.
  if (io::IsNotFound(proposal.status())) {
    ARROW_ASSIGN_OR_RAISE(const bool lost_any, files_.ForgetLost(outputs_));
    if (lost_any) return std::nullopt;
  }
  ARROW_RETURN_NOT_OK(proposal);
  ARROW_ASSIGN_OR_RAISE(const bool ready, files_.Prepare(proposal->files, outputs_, stop));
  if (!ready) return std::nullopt;
  return *std::move(proposal);
}

Result<std::optional<table::Change>> Coordinator::Derive(const table::Snapshot& head, bool midway,
                                                         RowMover& mover, const StopCheck& stop) {
  proposal_.reset();
  if (job_.recorded) ARROW_RETURN_NOT_OK(LookForCommit(head));
  if (outcome_) return std::nullopt;
  ARROW_RETURN_NOT_OK(Follow(head, stop));
  if (!midway && head.version() != planned_version_) ARROW_RETURN_NOT_OK(PlanStep());
  for (int losses = 0; midway || step_.tasks == 0; ++losses) {
    if (losses == kMostLosses) return CommitConflict("the job's new files keep being removed");
    JobState state = State();
    state.mover = &mover;
    state.midway = midway;
    ARROW_ASSIGN_OR_RAISE(std::optional<Proposal> proposal, Propose(state, stop));
    if (!proposal) {
      // Another driver that ends the job removes the files of this one.
      if (job_.recorded) ARROW_RETURN_NOT_OK(LookForCommit(head));
      if (outcome_) return std::nullopt;
      mover.Discard();
      if (!midway) ARROW_RETURN_NOT_OK(PlanStep("a cleanup has removed files that the job wrote"));
      continue;
    }
    std::optional<table::Change> change = std::exchange(proposal->change, std::nullopt);
    proposal_ = std::move(proposal);
    if (change && job_.recorded) {
      change->announce = std::bind_front(&Coordinator::Announce, this);
      change->confirm = [this] { return CheckStillOpen(job_.folder); };
    }
    if (change && change->properties.empty() && !options_.note.operation.empty()) {
      change->properties = NoteFor(options_.note, job_.spec).ToProperties();
    }
    return change;
  }
  return std::nullopt;
}

Status Coordinator::Announce(const std::string& transaction_file) {
  CommitIntent intent{run_, job_.head.version() + 1, transaction_file};
  if (!proposal_->more_follows && !options_.commit_period) intent.commit = RecordOf(intent.version);
  if (const auto id = proposal_->rewritten_fragment) {
    ARROW_ASSIGN_OR_RAISE(const auto fragment, job_.head.manifest().FindFragment(*id)->Parse());
    intent.fragment_id = *id;
    intent.fields = job_.spec.overwritten_ids();
    intent.signature = fragment.Signature(intent.fields);
  } else if (!job_.spec.targets.empty()) {
    intent.new_column = job_.spec.targets[0].name;
  }
  announced_ = true;
  return intent.Record(job_.folder);
}

CommitRecord Coordinator::RecordOf(int64_t version) {
  runner_.meter().AddCosts({.seconds = {.commit = committing_.Lap()}});
  CommitRecord record{.result = runner_.meter().WithCosts(proposal_->result),
                      .source_hash = operation_->source_hash().value_or(0)};
  record.columns = Graft::WrittenPaths(job_.spec);
  record.result.version = version;
  record.result.dry_run = job_.spec.dry_run;
  record.result.seconds.total = clock_.Elapsed();
  record.table_rows = job_.head.manifest().physical_rows();
  return record;
}

Result<Outcome> Coordinator::WindUp(const Status& failure) {
  Note(LogLevel::kInfo, "stopped: ", failure.message());
  if (job_.spec.dry_run) return failure;
  const table::JobFolder& folder = job_.folder;
  const bool resumable = options_.checkpoints && folder.named();
  if (may_have_landed_ || IsKind(failure, ErrorKind::kCommitUnknown)) {
    // The intent is all that can tell later whether it landed.
    if (resumable) KeepCheckpoint(failure);
    return failure;
  }
  if (announced_) WithdrawIntent(folder, run_);
  if (!folder.named() && !options_.job_outlives_run) {
    if (!job_.recorded) {
      files_.DiscardUncommitted(outputs_);
      return failure;
    }
    // An abort pulls the job's files from under it, and then is the cause to report.
    const Status open = io::IsNotFound(failure) ? folder.Recheck().status() : Status::OK();
    const OwnCommits own{job_.head, files_.committed()};
    ARROW_UNUSED(Abort(folder, &own));
    return IsKind(open, ErrorKind::kCommitConflict) ? open : failure;
  }
  // A driver that commits the job pulls its files from under the others.
  const Result<table::Snapshot> head = job_.head.Latest();
  const auto commit = head.ok() ? FindCommit(folder, *head) : head.status();
  if (commit.ok() && *commit) {
    if (operation_ != nullptr && !failure.IsCancelled()) {
      ARROW_RETURN_NOT_OK(LookForCommit(*head));
      if (outcome_) return *outcome_;
    }
    ARROW_UNUSED(Conclude(folder, **commit));
  } else if (IsKind(commit.status(), ErrorKind::kCommitConflict)) {
    ARROW_UNUSED(Abort(folder));  // It was aborted, and this run has written on since.
  } else {
    if (!resumable) files_.DiscardUncommitted(outputs_);
    if (!options_.job_outlives_run) NoteFailure(folder);
    if (resumable) KeepCheckpoint(failure);
  }
  return failure;
}

// A disk has sheltered each file at once. On an object store that takes a while, and Ctrl-C must
// act within a second. So after one there is only a moment, for small files, and a later one ends
// it.
void Coordinator::KeepCheckpoint(const Status& failure) {
  constexpr double kSecondsAfterCancel = 0.3;
  constexpr int64_t kBytesAfterCancel = 8 << 20;
  if (!job_.folder.table().remote()) return;
  const bool cancelled = failure.IsCancelled();
  const Stopwatch watch;
  const StopCheck stop([&] {
    if (cancelled) return watch.Elapsed() < kSecondsAfterCancel ? Status::OK() : failure;
    Status wish = runner_.Tick();
    return wish.IsCancelled() ? wish : Status::OK();
  });
  const Status status = files_.Shelter({}, cancelled ? kBytesAfterCancel : INT64_MAX, stop);
  if (!status.ok()) Note(LogLevel::kInfo, "not all files were sheltered: ", status.message());
}

}  // namespace pennon::job
