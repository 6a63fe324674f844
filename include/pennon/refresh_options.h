// What `pennon/refresh.h` takes and gives.
#pragma once

#include "pennon/job_options.h"

namespace pennon {

/// What a refresh does about an output that another writer has changed.
enum class OnEdit : uint8_t {
  /// The correction stands until the row's inputs change, also through a new version.
  kKeep,
  kRecompute,
};

/// Columns that one transform computes together. SQL names its own, and needs only `transform`.
struct ComputedColumns {
  std::vector<std::string> columns;
  Transform transform;
  /// A function needs one. With `arguments`, and the `read_columns` and the `filter` of `options`,
  /// it is the definition: when any of them changes, every row is stale.
  std::string version;
  /// Stands for the function's settings. The table stores it, so it must hold no secret.
  std::string arguments;
  /// A hash of the function's code, as `SCHEME:HASH`. Another hash in the same scheme is refused
  /// under an unchanged definition.
  std::string code;
  /// The types of new columns. By default they are those of the SQL, or of the first results.
  std::shared_ptr<arrow::Schema> output_schema;
  /// By default a function keeps edits. SQL cannot.
  std::optional<OnEdit> on_edit;
  /// Whether rows with equal inputs share one call.
  bool deduplicate = false;
  /// For a large input, the small column that stands in for it when staleness is checked.
  std::map<std::string, std::string> track;
  /// How the transform is called. Rows outside the `filter` are null. What names a job, a version
  /// or a table must be left unset, and so must all that `RefreshOptions` has.
  JobOptions options;
};

struct RefreshOptions {
  /// Only these computed columns, and those that they need.
  std::optional<std::vector<std::string>> columns;
  /// Only the rows that match, and at most so many for each definition. The rest stay stale.
  std::string filter;
  std::optional<int64_t> limit;
  /// Columns to recompute in every row, corrections included.
  std::vector<std::string> force;
  /// Columns whose present values, but for nulls, are accepted under the given definition.
  std::vector<std::string> keep_values;
  bool retry_failed = false;
  UpdateMode write_mode = UpdateMode::kAuto;
  /// How often finished fragments are committed.
  double commit_seconds = 300;
  std::string commit_message;
  /// Counts the rows that may be computed, and changes nothing.
  bool dry_run = false;
  /// Told the first column of each definition before any work on it.
  std::function<arrow::Status(const std::string& column)> begin_stage;
  /// As in `JobOptions`. The counts begin anew with each definition.
  std::function<arrow::Status(const Progress&)> progress;
  /// Stands in for `ComputedColumns::options` where only the table has the definition.
  JobOptions for_recorded;
  Access access;
};

/// What a refresh did about the columns of one definition.
struct Refreshed {
  std::vector<std::string> columns;
  JobResult result;
};

/// The live rows of the columns of one definition. The first six counts add up to all of them.
struct ColumnStatus {
  std::vector<std::string> columns;
  /// The top-level columns that it reads or filters on.
  std::vector<std::string> inputs;
  /// The SQL, or the function's name; and the function's version.
  std::string transform;
  std::string version;

  int64_t fresh = 0;
  int64_t never_computed = 0;
  int64_t input_changed = 0;
  int64_t definition_changed = 0;
  int64_t edited = 0;
  int64_t failed = 0;
  /// The rows that a refresh of these columns alone would write now.
  int64_t stale = 0;
};

/// One version of a table, and what made it.
struct HistoryEntry {
  int64_t version = 0;
  std::chrono::system_clock::time_point timestamp;
  /// Such as `refresh`, `update_columns` or `append`.
  std::string operation;
  /// The columns that it gave values to, under the names that they had then.
  std::vector<std::string> columns;
  /// Known only for Pennon's own jobs: the SQL or the function's name, and its version.
  std::string transform;
  std::string transform_version;
  std::string message;
};

}  // namespace pennon
