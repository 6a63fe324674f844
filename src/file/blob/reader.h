#pragma once

#include "file/field_reader.h"

namespace pennon::file {

/// As `FieldReader::Make`, for a field whose blobs are wanted in another form than the stored one.
/// In the form of values, an external blob comes as its absolute URI and is not followed.
Result<std::unique_ptr<FieldReader>> MakeBlobReader(const Field& field, const ColumnMap& columns,
                                                    int64_t rows);

}  // namespace pennon::file
