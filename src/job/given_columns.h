// New columns that need no transform.
#pragma once

#include "job/publisher.h"
#include "pennon/table_options.h"
#include "table/snapshot.h"

namespace pennon::job {

/// Adds columns that are null in every row, and writes no data.
Result<table::Snapshot> AddNullColumns(const table::Snapshot& snapshot,
                                       const arrow::Schema& schema);

/// Adds the columns of `values`, which has one row for each live row of `snapshot`, in order. A
/// stream cannot be read again, so it is a conflict if other writers move those rows meanwhile.
Result<Outcome> AddColumnsFromStream(const table::Snapshot& snapshot,
                                     arrow::RecordBatchReader& values, const BlobOptions& blobs,
                                     const StopCheck& stop);

}  // namespace pennon::job
