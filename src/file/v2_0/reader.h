#pragma once

#include "file/field_reader.h"

namespace pennon::file::v2_0 {

/// As `Format::make_reader`.
Result<std::unique_ptr<FieldReader>> MakeReader(const Field& field, const ColumnMap& columns,
                                                int64_t rows);

}  // namespace pennon::file::v2_0
