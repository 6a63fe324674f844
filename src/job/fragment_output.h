#pragma once

#include "job/receipt.h"
#include "job/spec.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// Turns one fragment's new values, from wherever they come, into a file and a receipt. The file
/// is not created until there is a value. Not thread-safe; its arguments must outlive it.
class FragmentOutput {
 public:
  /// `settings.fields` are the targets, and need not be known before the first call. With
  /// `packed_from`, it answers for the rows from that one, and stores only the changed ones.
  FragmentOutput(const Spec& spec, const table::DataSettings& settings,
                 const table::Fragment& fragment, io::UncommittedFiles& files,
                 std::optional<int64_t> packed_from = {});

  /// The rows of these three are live, and come after all earlier ones.
  Status Write(const RowSet& rows, const arrow::RecordBatch& values);
  Status Copy(const RowSet& rows, const table::StoredRows& source, const RowSet& from);
  void Skip(Failure failure) { receipt_.failures.push_back(std::move(failure)); }

  /// Answers for the rows up to `end`.
  Result<Receipt> Finish(const table::FieldIds& watched, int64_t end);

 private:
  Status Open();
  /// Gives the place of these rows in the file.
  Result<RowSet> Admit(const RowSet& rows);

  const Spec& spec_;
  const table::DataSettings& settings_;
  const table::Fragment& fragment_;
  io::UncommittedFiles& files_;
  std::optional<table::DataWriter> writer_;
  RowSet changed_;
  Receipt receipt_;
};

}  // namespace pennon::job
