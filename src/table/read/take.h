#pragma once

#include "table/read/projection.h"
#include "table/snapshot.h"

namespace pennon::table {

/// The addresses of rows given by their positions among the live rows.
Result<std::vector<int64_t>> AddressesOfPositions(const Snapshot& snapshot,
                                                  std::span<const int64_t> positions);

/// The addresses of `rows`. One that is not live is an error.
Result<std::vector<int64_t>> AddressesOf(const Snapshot& snapshot, const RowSelection& rows);

/// One row for each of `addresses`, which name live rows, in any order and perhaps repeatedly.
Result<std::shared_ptr<arrow::Table>> Take(const Snapshot& snapshot, const Projection& projection,
                                           std::span<const int64_t> addresses);

}  // namespace pennon::table
