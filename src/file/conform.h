// Makes a caller's arrays into exactly what a field stores, or says why they cannot be.
#pragma once

#include "file/schema.h"

namespace pennon::file {

/// Gives the same values in the field's type, by the rules of `sql::Assign`, and matches struct
/// fields by name. Also refuses a vector of the wrong length, and a null where the field allows
/// none. An error names the column, the value and its row; see `refused_row.h`.
Result<std::shared_ptr<arrow::Array>> Conform(const std::shared_ptr<arrow::Array>& values,
                                              const Field& field);

/// The same for a bare type, in which anything may be null, as a struct's missing fields then are.
Result<std::shared_ptr<arrow::Array>> ConformToType(const std::shared_ptr<arrow::Array>& values,
                                                    const std::shared_ptr<arrow::DataType>& type);

/// Refuses a type none of whose values but null would conform.
Status CheckConformable(const arrow::DataType& type, const Field& field);

/// One conforming array for each of `fields`. The batch must have exactly their names, in any
/// order.
Result<arrow::ArrayVector> Conform(const arrow::RecordBatch& batch, std::span<const Field> fields);

}  // namespace pennon::file
