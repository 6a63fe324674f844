#pragma once

#include "job/ops/merge/scratch.h"

namespace pennon::job {

/// The addresses of rows, by their positions among the live rows of the job's version.
using AddressesOfOffsets = std::function<Result<std::vector<int64_t>>(std::span<const int64_t>)>;

/// Cuts `data` into runs. It is done with each batch before it takes the next. With `hash_only`
/// it writes nothing, and the part has no runs.
Result<Part> WritePart(Scratch& scratch, arrow::RecordBatchReader& data,
                       const AddressesOfOffsets& addresses_of, RunSizes sizes, bool hash_only);

}  // namespace pennon::job
