#pragma once

#include <optional>

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "base/row_set.h"

namespace pennon::job {

/// What a transform made of some rows of a fragment.
struct Computed {
  RowSet rows;
  /// Null for rows that were put off or left out, and for skipped ones that get no stamp.
  std::shared_ptr<arrow::RecordBatch> values;
  /// Set for a row that was skipped.
  std::optional<std::string> failure;
  /// The inputs of a call's last rows, if SQL had no memory left for them. They need another call.
  std::shared_ptr<arrow::RecordBatch> put_off;
};

/// The rows of a batch at these positions, which are not none.
Result<std::shared_ptr<arrow::RecordBatch>> RowsAt(const std::shared_ptr<arrow::RecordBatch>& batch,
                                                   const RowSet& positions);

/// Says in a failure which rows it is about.
inline Status AtRows(const Status& status, int64_t fragment_id, const RowSet& rows) {
  if (rows.size() == 1) return In(status, "fragment ", fragment_id, ", row ", rows.bounds().begin);
  return In(status, "fragment ", fragment_id, ", rows ", rows.bounds().begin, " to ",
            rows.bounds().end - 1);
}

}  // namespace pennon::job
