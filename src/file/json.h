// JSON fields, which are text in memory and Lance's binary JSON in a file.
#pragma once

#include "file/field_writer.h"

namespace pennon::file {

/// Whether it or any field below it holds JSON.
bool HasJson(const Field& field);

/// The field as it is stored, with plain binary values in place of any JSON.
Field WithBinaryJson(Field field);

/// As `FieldReader::Make`, for a field that `HasJson`.
Result<std::unique_ptr<FieldReader>> MakeJsonReader(const Field& field, const ColumnMap& columns,
                                                    int64_t rows);

/// `stored` writes `WithBinaryJson(field)`. Refuses text that is not JSON, naming the column.
std::unique_ptr<FieldWriter> MakeJsonWriter(const Field& field,
                                            std::unique_ptr<FieldWriter> stored);

/// The text that a read will give for `values`, which are in the type of `field`.
Result<std::shared_ptr<arrow::Array>> NormalizeJson(const Field& field, const arrow::Array& values);

/// The text of `values` if `given` says that they are binary JSON and `target` is a JSON field, or
/// else the values themselves.
Result<std::shared_ptr<arrow::Array>> AsJsonText(const arrow::Field& given,
                                                 std::shared_ptr<arrow::Array> values,
                                                 const Field& target);

}  // namespace pennon::file
