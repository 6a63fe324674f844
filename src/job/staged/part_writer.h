#pragma once

#include "job/staged/stage.h"

namespace pennon::job {

/// The addresses of rows, by their positions among the live rows of the job's version.
using AddressesOfOffsets = std::function<Result<std::vector<int64_t>>(std::span<const int64_t>)>;

/// Cuts `data` into runs. It is done with each batch before it takes the next.
Result<Part> WritePart(Stage& stage, arrow::RecordBatchReader& data,
                       const AddressesOfOffsets& addresses_of, RunSizes sizes);

}  // namespace pennon::job
