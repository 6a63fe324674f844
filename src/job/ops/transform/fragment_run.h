#pragma once

#include "job/ops/transform/answers.h"
#include "job/ops/transform/pieces.h"
#include "job/ops/transform/stamper.h"
#include "job/ops/transform/task_runner.h"
#include "job/output/carried_values.h"
#include "job/output/graft.h"
#include "table/read/scan.h"

namespace pennon::job {

/// One task in progress: it scans, submits and writes, and never waits for a call. Not thread-safe;
/// its arguments must outlive it.
class FragmentRun {
 public:
  /// Its answers come to `inbox`, with `tag`.
  FragmentRun(TaskRunner& runner, const FragmentTask& task, TaskContext& context,
              std::shared_ptr<Scheduler::Inbox> inbox, int64_t tag);

  const table::FragmentEntry& fragment() const { return task_.fragment; }
  Range rows() const { return task_.rows; }

  /// Does all of a task that calls no transform.
  Status Begin();

  /// Whether any rows are left for `StartBatch`.
  bool has_rows() const { return next_ || !put_off_.empty(); }
  Status StartBatch();
  Status Take(Computed answer);
  /// Writes what is worth writing, and makes the checkpoints that are due. With `urgent`, answers
  /// do not wait long for a slow call before them.
  Status Write(bool urgent);
  int64_t held_bytes() const;

  /// Starts no more batches, after one of the calls above has failed.
  void GiveUp(bool stale);

  /// Whether every row that was started has its answer, and no more will be started.
  bool done() const;
  /// Call these two once it is done, in this order. The second ends the file and records its
  /// receipt, which any thread may do.
  Status WriteRest();
  Status Finish();
  /// After `WriteRest`: whether `Finish` needs only a small part of a writer's share of memory.
  bool finishes_small() const;
  /// Gives the receipts. Of an unfinished task, it first puts down all that was computed.
  Output Close();

 private:
  table::ScanPlan PlanScan() const;
  /// Also finds the matching rows, if that takes their number.
  Result<bool> DecideToMoveRows(const table::Fragment& fragment);
  Status ReadNext();
  Status Start(const table::ScanBatch& batch);
  /// The answers for those of `wanted` that need no call. It takes their rows out of `wanted`.
  Result<std::vector<Computed>> AnswerWithoutCalls(const table::ScanBatch& batch, RowSet& wanted);
  void Submit(table::ScanBatch batch);
  /// For an answer of the transform, as it gave it.
  Status AcceptGiven(Computed answer);
  Status Accept(Computed answer);
  /// For an answer in the columns' types.
  Status AcceptConverted(Computed answer);
  Status AcceptFollowers();
  /// With `must`, it fails if the answers so far give the new columns no type.
  Status AcceptUntyped(bool must);
  Status WriteInOrder();
  /// Counts the rows up to `end` that do not match as scanned.
  void NoteScanned(int64_t end, int64_t matching);

  Status Probe();
  Status Count();
  Status Join();
  /// Makes the receipts of a refresh's task ready to be committed.
  Status Complete();

  TaskRunner& runner_;
  const BoundSpec& bound_;
  const FragmentTask& task_;
  TaskContext& context_;
  const std::shared_ptr<Scheduler::Inbox> inbox_;
  const int64_t tag_;
  const MemoryBudget::TransformShares memory_;
  CarriedValues carried_;
  Output output_;
  std::optional<Pieces> pieces_;
  std::optional<table::Scan> scan_;
  /// Set if the rows to write are known before the scan.
  std::optional<RowSet> chosen_;
  std::optional<Stamper> stamper_;
  std::unique_ptr<Graft> graft_;
  /// Rows that wait for the answers of others with the same inputs.
  std::vector<Duplicates::Followers> followers_;

  std::optional<table::ScanBatch> next_;
  /// By their first rows.
  std::map<int64_t, table::ScanBatch> put_off_;
  /// The end of the last batch that was started.
  int64_t scanned_;
  /// The rows that were started and have no answer yet.
  int64_t unanswered_ = 0;
  Answers answers_;
  /// Answers that came before the new columns had their types.
  std::vector<Computed> untyped_;
  int64_t untyped_bytes_ = 0;
  /// An answer that has been waiting behind a call since `blocked_for_` began.
  int64_t blocked_row_ = -1;
  Stopwatch blocked_for_;
  bool given_up_ = false;
  bool finished_ = false;
};

}  // namespace pennon::job
