// The source of the merge by which `restore_columns` copies values from an old version.
#pragma once

#include "table/read/scan.h"

namespace pennon::job {

struct OldRows {
  table::FragmentEntry fragment;
  RowSet rows;
  /// The head's fragment, if the rows still lie in their places there. They then go by the keys
  /// that they have now, since those may have been edited.
  const table::FragmentEntry* standing = nullptr;
};

/// `plan` projects the keys and then the values. `schema` has their names in the head, and may end
/// with columns of nulls. `head` and `keys` must outlive the reader.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadOldValues(
    table::ScanPlan plan, std::vector<OldRows> rows, std::shared_ptr<arrow::Schema> schema,
    const table::Snapshot& head, std::span<const std::string> keys);

}  // namespace pennon::job
