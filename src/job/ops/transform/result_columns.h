#pragma once

#include "file/schema.h"
#include "job/calls/computed.h"
#include "job/calls/failed_rows.h"

namespace pennon::job {

/// The columns that most of these results have, in types that hold the values of all of them as far
/// as any type does. Null if none has values.
std::shared_ptr<arrow::Schema> CommonSchema(std::span<const Computed> results);

/// The columns that a transform's results are stored in. Thread-safe.
class ResultColumns {
 public:
  /// `inferred` says that the first results gave them their types. If they are `stamped`, the last
  /// is a stamp, which is no result.
  explicit ResultColumns(std::vector<file::Field> fields, bool inferred = false,
                         bool stamped = false);

  const std::vector<file::Field>& fields() const { return fields_; }
  /// Of converted values.
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  Result<std::shared_ptr<arrow::RecordBatch>> Nulls(int64_t rows) const;

  /// Converts a result's values to the columns' types, and adds them to `out`. A row whose value
  /// does not fit is added as failed, if `failed_rows` allows that; but not if an inferred type is
  /// just too narrow, which is no fault of the row.
  Status Convert(Computed result, int64_t fragment_id, FailedRows& failed_rows,
                 std::vector<Computed>& out) const;

 private:
  bool IsTooNarrowFor(const arrow::Schema& given) const;

  const std::vector<file::Field> fields_;
  const bool inferred_;
  /// With blobs in the form that writers take.
  std::vector<file::Field> forms_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace pennon::job
