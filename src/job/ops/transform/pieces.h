#pragma once

#include "base/stopwatch.h"
#include "job/operation.h"
#include "job/ops/transform/fragment_task.h"
#include "job/output/fragment_writer.h"

namespace pennon::job {

/// Writes one task's values, cut into a receipt for each checkpoint. The first piece of a whole
/// fragment is written as its final file, which it becomes if there is no other; with `moves_rows`,
/// that holds only the changed rows. Once a write has failed, it does nothing more. Not
/// thread-safe; its arguments must outlive it.
class Pieces {
 public:
  Pieces(const FragmentTask& task, table::Fragment fragment, KeptCells kept,
         const table::FieldIds& watched, int64_t writer_bytes, bool moves_rows,
         TaskContext& context, Output& output);

  const table::Fragment& fragment() const { return fragment_; }
  const KeptCells& kept() const { return kept_; }
  FragmentWriter& writer() { return *writer_; }
  /// Whether the pieces go into a checkpoint.
  bool recorded() const { return recorded_; }
  /// The size of the values in the current piece.
  int64_t bytes() const { return bytes_; }
  /// About the most that `Finish` may have to write, with the old values or nulls in the gaps.
  int64_t GuessFileBytes() const;

  /// For new columns whose types a first batch gave. Call it before any value is written.
  void SetTargets(const std::vector<file::Field>& targets);

  /// The rows come after all earlier ones. Rows without values or a failure are left out.
  Status Write(Computed computed);
  /// Records a piece of its own for later rows, in their order, while some before them are still
  /// unanswered. The other pieces will leave them open.
  Status WriteAside(std::vector<Computed> computed);

  bool checkpoint_is_due() const;
  /// Ends a recorded piece at the last row written, if it has any.
  Status Checkpoint();
  /// Ends the last piece at `end`.
  Status Finish(int64_t end);

 private:
  enum class Form : uint8_t { kWhole, kMoving, kPacked };

  void Begin(Form form);
  Status WriteTo(FragmentWriter& writer, Computed computed);
  Status Cut(FragmentWriter& writer, io::UncommittedFiles& files, int64_t end, const RowSet& open);

  const table::Fragment fragment_;
  const KeptCells kept_;
  const table::FieldIds& watched_;
  TaskContext& context_;
  Output& output_;
  const bool recorded_;
  /// For a file in the table's data directory, and for a packed one in the job's folder.
  table::DataSettings in_table_;
  table::DataSettings in_folder_;
  /// The rows that other receipts answer for.
  RowSet answered_elsewhere_;
  /// The end of the last rows that were written.
  int64_t done_;
  bool has_rows_ = false;
  bool intact_ = true;
  /// The size of the current piece's values, and their number.
  int64_t bytes_ = 0;
  int64_t values_ = 0;
  Stopwatch age_;
  std::optional<io::UncommittedFiles> files_;
  std::optional<FragmentWriter> writer_;
};

}  // namespace pennon::job
