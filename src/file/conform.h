// Makes a caller's arrays into exactly what a field stores, or says why they cannot be.
#pragma once

#include "file/schema.h"

namespace pennon::file {

/// Casts safely, matching struct fields by name. Refuses overflow, a vector of the wrong length and
/// a null where the field allows none, naming the field.
Result<std::shared_ptr<arrow::Array>> Conform(const std::shared_ptr<arrow::Array>& values,
                                              const Field& field);

/// Refuses a type none of whose values but null would conform.
Status CheckConformable(const arrow::DataType& type, const Field& field);

/// One conforming array for each of `fields`. The batch must have exactly their names, in any
/// order.
Result<arrow::ArrayVector> Conform(const arrow::RecordBatch& batch, std::span<const Field> fields);

}  // namespace pennon::file
