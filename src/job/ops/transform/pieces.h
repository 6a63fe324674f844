#pragma once

#include "base/stopwatch.h"
#include "job/operation.h"
#include "job/ops/transform/fragment_task.h"
#include "job/output/fragment_writer.h"

namespace pennon::job {

/// Writes one task's values, cut into a receipt for each checkpoint. The first piece of a whole
/// fragment is written as its final file, which it becomes if there is no other. Not thread-safe;
/// its arguments must outlive it.
class Pieces {
 public:
  Pieces(const FragmentTask& task, table::Fragment fragment, KeptCells kept,
         const table::FieldIds& watched, int64_t writer_bytes, TaskContext& context,
         Output& output);

  const table::Fragment& fragment() const { return fragment_; }
  const KeptCells& kept() const { return kept_; }
  FragmentWriter& writer() { return *writer_; }
  /// The end of the last rows that were written.
  int64_t done() const { return done_; }

  /// For new columns whose types a first batch gave. Call it before any value is written.
  void SetTargets(const std::vector<file::Field>& targets);

  /// Rows without values or a failure are left out.
  Status Write(Computed computed);

  /// Ends a piece at the last row written, if the job can be resumed and it is time; or at once.
  Status Checkpoint(bool at_once);
  /// Ends the last piece at `end`.
  Status Finish(int64_t end);

 private:
  void Begin(bool packed);
  Status Cut(int64_t end);

  const FragmentTask& task_;
  const table::Fragment fragment_;
  const KeptCells kept_;
  const table::FieldIds& watched_;
  TaskContext& context_;
  Output& output_;
  const bool recorded_;
  table::DataSettings settings_;
  int64_t done_;
  /// Whether the piece has rows, and no write of it has failed.
  bool intact_ = false;
  Stopwatch age_;
  std::optional<io::UncommittedFiles> files_;
  std::optional<FragmentWriter> writer_;
};

}  // namespace pennon::job
