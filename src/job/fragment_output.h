#pragma once

#include "job/spec.h"
#include "table/write/data_writer.h"

namespace pennon::job {

/// Turns one fragment's new values, from wherever they come, into a file and a receipt. The file
/// is not created until there is a value. Not thread-safe; its arguments must outlive it.
class FragmentOutput {
 public:
  /// `settings.fields` are the targets, and need not be known before the first call.
  FragmentOutput(const Spec& spec, const table::DataSettings& settings,
                 const table::Fragment& fragment, io::UncommittedFiles& files)
      : spec_(spec), settings_(settings), fragment_(fragment), files_(files) {}

  /// `rows` are live, and come after all earlier ones.
  Status Write(const RowSet& rows, const arrow::RecordBatch& values);

  Result<Receipt> Finish(const table::FieldIds& watched);

 private:
  Status Open();

  const Spec& spec_;
  const table::DataSettings& settings_;
  const table::Fragment& fragment_;
  io::UncommittedFiles& files_;
  std::optional<table::DataWriter> writer_;
  int64_t rows_ = 0;
  std::optional<RowSet> changed_{std::in_place};
};

}  // namespace pennon::job
