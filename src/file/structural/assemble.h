// From the levels and values of leaf columns to a nested Arrow array.
#pragma once

#include <unordered_map>

#include "file/structural/leaf.h"

namespace pennon::file::structural {

/// `leaves` holds `rows` rows for each leaf below `field` that is stored, by id, and loses its
/// values. The first of them tells the structure that they share; a leaf that is missing is null.
Result<std::shared_ptr<arrow::ArrayData>> Assemble(const Field& field, int64_t rows,
                                                   std::unordered_map<int32_t, Leaf>& leaves,
                                                   Allowance& allowance);

}  // namespace pennon::file::structural
