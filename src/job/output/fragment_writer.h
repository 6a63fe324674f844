#pragma once

#include "job/output/kept_cells.h"
#include "job/output/receipt.h"
#include "job/spec.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// Turns one fragment's new values, from wherever they come, into a file and a receipt. It leaves
/// the kept cells as they are. The file is not created until there is a value, and never in a dry
/// run. Not thread-safe; its arguments must outlive it.
class FragmentWriter {
 public:
  /// `settings.fields` are the targets, and need not be known before the first value. With
  /// `packed_from`, it answers for the rows from that one, and stores only the changed ones.
  FragmentWriter(const Spec& spec, const table::DataSettings& settings,
                 const table::Fragment& fragment, const KeptCells& kept,
                 io::UncommittedFiles& files, std::optional<int64_t> packed_from = {});

  /// For a packed file in the table's data directory: its rows are to move. Call it first.
  void MarkAsMoving() { receipt_.moves = true; }

  // The rows of these five are live, and come after all earlier ones.
  Status Write(const RowSet& rows, const arrow::RecordBatch& values);
  Status Copy(const RowSet& rows, const table::StoredRows& source, const RowSet& from);
  /// For a dry run: counts the rows as if they were written.
  void Count(const RowSet& rows);
  /// Notes matching rows that get no value: as kept if they are edited, and else as pending.
  void LeaveOut(const RowSet& rows);
  void Skip(FailedRow failure) { receipt_.failures.push_back(std::move(failure)); }
  /// Takes over what a piece says of those of its live `rows` that failed, were kept or are
  /// pending.
  void Adopt(const Receipt& piece, Range rows, const RowSet& deleted);

  /// Answers for the rows up to `end`, but for the `open` ones.
  Result<Receipt> Finish(const table::FieldIds& watched, int64_t end, const RowSet& open = {});

 private:
  Status Open();
  /// Gives the place of these rows in the file.
  Result<RowSet> Admit(const RowSet& rows);
  /// Cuts `rows` into runs whose cells are kept alike. `write` is given each run that is not left
  /// out, with the position of its first row.
  Status ForEachRun(const RowSet& rows, const std::function<Status(const RowSet&, int64_t)>& write);
  Status WriteRun(const RowSet& rows, std::shared_ptr<arrow::RecordBatch> values);

  const Spec& spec_;
  const table::DataSettings& settings_;
  const table::Fragment& fragment_;
  const KeptCells& kept_;
  io::UncommittedFiles& files_;
  std::optional<table::DataWriter> writer_;
  RowSet changed_;
  RowSet left_out_;
  Receipt receipt_;
};

}  // namespace pennon::job
