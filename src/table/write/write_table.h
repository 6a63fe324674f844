#pragma once

#include "pennon/table_options.h"
#include "table/snapshot.h"

namespace pennon::table {

/// Creates, appends to or overwrites a table, with one commit or none.
Result<Snapshot> WriteTable(const Storage& storage, arrow::RecordBatchReader& data,
                            const WriteOptions& options);

}  // namespace pennon::table
