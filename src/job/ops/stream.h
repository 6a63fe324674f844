#pragma once

#include "job/coordinator.h"

namespace pennon::job {

/// Adds the columns of `values`, which has one row for each live row of `snapshot`, in order. A
/// stream cannot be read again, so it is a conflict if other writers move those rows meanwhile.
Result<Outcome> AddColumnsFromStream(const table::Snapshot& snapshot,
                                     arrow::RecordBatchReader& values, const BlobOptions& blobs,
                                     const StopCheck& stop);

}  // namespace pennon::job
