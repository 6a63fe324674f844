// What a backfill takes and gives.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/callee.h"
#include "pennon/executor.h"
#include "pennon/limits.h"
#include "pennon/table_options.h"

namespace pennon {

/// With a `concurrency` of 1 and no `timeout`, a function runs on the thread that started the job.
using Transform = std::variant<SqlColumns, BatchFunction, PerWorker, Callee>;

struct Progress {
  /// Physical rows, matching or not. The totals grow if work must be redone.
  int64_t rows_scanned = 0;
  int64_t rows_total = 0;
  int64_t rows_updated = 0;
  int64_t fragments_done = 0;
  int64_t fragments_total = 0;
  /// Both count only this run of the job.
  int64_t rows_failed = 0;
  int64_t retries = 0;
};

enum class OnError : uint8_t {
  kFail,
  /// A batch on which the transform fails is narrowed down to the rows that fail alone. They keep
  /// their values, as do rows whose new value does not fit, and the result lists them. A failure
  /// that is not the rows' still ends the job; see `CallFailure`.
  kSkip,
};

/// How existing columns get their new values.
enum class UpdateMode : uint8_t {
  /// The columns are written anew in each fragment that changes. Rows stay where they are, and the
  /// fragment leaves any index on those columns.
  kColumns,
  /// The changed rows move to a new fragment, with all their columns. The others stay indexed.
  kRows,
  /// Rows move where that writes many times fewer bytes.
  kAuto,
};

struct JobOptions {
  /// What a function is given: columns, nested fields, `_rowaddr` and `_rowid`. By default, all
  /// top-level columns but blobs, which come as their bytes. SQL reads what it names.
  std::optional<std::vector<std::string>> read_columns;
  /// A SQL condition; empty for all rows.
  std::string filter;
  /// The most rows in one call; 1024 for a function. A batch also holds at most an eighth of
  /// `memory_limit`, unless it is a single row.
  std::optional<int64_t> batch_size;
  /// The most calls at once. By default 1 for a function, 16 if it is asynchronous, and all cores
  /// for SQL.
  std::optional<int> concurrency;
  /// Bytes for Pennon's own buffers.
  int64_t memory_limit = DefaultMemoryLimit();
  /// The version to plan on. The commit always goes on top of the latest.
  VersionRef read_version;
  /// Rounds of redoing work after other writers.
  int conflict_retries = 10;
  /// Makes the job resumable: the same call goes on where it stopped, from any machine. Once the
  /// job has committed, the call returns the recorded result and does nothing.
  std::string job_id;
  /// With a `job_id`: the most work that a worker loses in a crash; 30 by default.
  std::optional<double> checkpoint_seconds;
  /// With a `job_id`, a function needs one. A job refuses to go on under another.
  std::string transform_version;
  OnError on_error = OnError::kFail;
  /// With `kSkip`: one failed row more ends the job.
  std::optional<int64_t> max_errors;
  /// Runs the tasks elsewhere. The transform here then only says whether it is SQL.
  Executor executor;
  /// Splits larger fragments among several tasks.
  std::optional<int64_t> rows_per_task;
  /// How many tasks the executor can run at once. Without `rows_per_task`, fragments that are too
  /// few for that many workers are split. It is called only if there are rows to compute.
  std::function<arrow::Result<int64_t>()> count_workers;
  /// Validates, and counts rows and fragments. Calls nothing and writes nothing.
  bool dry_run = false;
  /// Called about ten times a second and at the end, on the thread that started the job, between
  /// calls of the transform. A failure stops the job, unless it has committed. While a failed job
  /// waits for calls of a `Callee`, a `Cancelled` status makes it abandon them.
  std::function<arrow::Status(const Progress&)> progress;
  /// Only for an update.
  UpdateMode write_mode = UpdateMode::kColumns;
  /// The table's history shows these two.
  std::string commit_message;
  std::string transform_name;
  BlobOptions blobs;
  Access access;

  // The rest are not for SQL.
  /// Further tries of a call after a passing failure; 5 by default.
  std::optional<int> retries;
  /// Seconds for one call, which then counts as a passing failure. A call that cannot be cancelled
  /// is left to run, perhaps past the end of the job, so the function must own what it uses.
  std::optional<double> timeout;
  /// Calls a second for the whole job, retries included.
  std::optional<double> rate_limit;
  /// The threads for a `Callee` that prepares; by default one for each core.
  std::optional<int> prepare_concurrency;
};

struct RowError {
  uint64_t row_address = 0;
  std::string message;
};

struct JobResult {
  /// The version that the job made, or else the one that it last saw.
  int64_t version = 0;
  /// Whether an earlier call with this `job_id` made the commit. The counts are that call's.
  bool replayed = false;
  /// Whether the counts only say what a real run would do.
  bool dry_run = false;
  int64_t rows_updated = 0;
  /// The rows that this run gave to the transform. Retries do not count.
  int64_t rows_computed = 0;
  /// Those of `rows_updated` that moved to a new fragment.
  int64_t rows_moved = 0;
  /// Rows whose target another writer edited while the job ran. They keep that writer's value.
  int64_t rows_kept = 0;
  /// Matching rows that have no new values, because other writers appended them meanwhile, kept
  /// changing them, or moved them so that the job cannot tell whether they were edited.
  int64_t rows_pending = 0;
  /// Rows of a source that matched no live row.
  int64_t rows_unmatched = 0;
  /// The rows that were skipped.
  std::vector<RowError> errors;
  /// What finds those rows again once they have moved, in their order: `_rowid` if it is stable,
  /// and the primary key. Null if the table has neither.
  std::shared_ptr<arrow::RecordBatch> error_keys;
  /// The calls that were made again after a passing failure.
  int64_t retries = 0;
  int64_t fragments_written = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  /// How many fragments each index no longer covers, by the index's name.
  std::map<std::string, int64_t> indices_pruned;

  /// The stages overlap, and `read`, `transform` and `write` add up over threads.
  struct Seconds {
    double plan = 0;
    double read = 0;
    double transform = 0;
    double write = 0;
    double commit = 0;
    double total = 0;
  } seconds;
};

struct JobInfo {
  /// One that starts with `~` was made up, for a job that was given none.
  std::string job_id;
  /// Such as `update_columns`.
  std::string operation;
  bool committed = false;
  /// The table's physical rows that need no more work; or the rows in a staged job's parts.
  int64_t rows_done = 0;
  int64_t rows_total = 0;
  int64_t bytes_held = 0;
  /// The version that it made, or else the one that it began on.
  int64_t version = 0;
  std::chrono::system_clock::time_point updated;
};

}  // namespace pennon
