#pragma once

#include "table/commit/edits.h"
#include "table/read/projection.h"

namespace pennon::job {

/// The target cells of one fragment that a job must not overwrite, because another writer edited
/// them while it ran, or may have. A doubtful cell that is null holds no edit worth keeping.
class KeptCells {
 public:
  /// Keeps nothing.
  KeptCells() = default;

  /// `targets` are the job's, and `edits` name those of them that it does not read.
  static Result<KeptCells> Of(table::Edits edits, std::span<const file::Field> targets,
                              const table::Storage& storage, const table::FragmentEntry& entry,
                              const StopCheck& stop);

  /// The rows in which any cell is known to be edited.
  const RowSet& edited() const { return edited_; }
  /// The rows that get no value at all: all their targets are edited, or they are doubtful.
  const RowSet& left_out() const { return left_out_; }
  bool empty() const { return edited_.empty() && left_out_.empty(); }

  /// The row at which the marks first differ from those of `row`.
  int64_t EndOfRun(int64_t row) const;

  /// Puts the present values of the edited cells into `values`. All `rows` have the same marks.
  Result<std::shared_ptr<arrow::RecordBatch>> Restore(
      const RowSet& rows, std::shared_ptr<arrow::RecordBatch> values) const;

 private:
  struct Column {
    file::Field field;
    RowSet edited;
  };

  table::Storage storage_;
  table::FragmentEntry entry_;
  std::vector<Column> columns_;
  RowSet edited_;
  RowSet left_out_;
};

}  // namespace pennon::job
