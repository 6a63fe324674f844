#pragma once

#include "job/operation.h"
#include "job/ops/merge/held_source.h"
#include "table/commit/edits.h"

namespace pennon::job {

/// What a merge's task tells its operation, beside a receipt.
struct MergeDetails {
  std::vector<SpillFile> spills;
  std::vector<Run> runs;
  /// The rows of the source that it found a live row for.
  int64_t matched = 0;

  static Result<MergeDetails> Parse(std::string_view message);
  std::string Serialize() const;
};

/// A share of a merge. Running it twice is safe, since each run has its own files.
struct MergeTask {
  enum class Mode : uint8_t {
    /// Gives the files of `SpillKeys`, for `source` or for `table`.
    kSpill,
    /// Gives the files of `MatchKeys`.
    kMatch,
    /// Gives the runs of `RouteRun`, for `values` and the matches in `source`.
    kRoute,
    /// Gives the receipt of `Align`, for the fragment in `table` and the routes in `source`.
    kAlign,
  };

  Mode mode = Mode::kAlign;
  KeySource source;
  KeySource table;
  int64_t partitions = 0;
  SpillFile values;
  table::Edits edits;

  static Result<MergeTask> Parse(std::string_view message);
  std::string Serialize() const;

  /// With a `held` source, it matches the fragments in `table` to that, or aligns one from it. If
  /// those have gone by right, after a compaction and a cleanup, its output only says so.
  /// `tasks_at_once` is as for `Scratch`.
  Result<Output> Execute(TaskContext& context, HeldSource* held = nullptr,
                         int tasks_at_once = 0) const;
};

/// Runs what the operation exported, in any process.
Result<Output> RunMergeTask(std::string_view task, TaskContext& context);

}  // namespace pennon::job
