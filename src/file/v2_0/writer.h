#pragma once

#include "file/field_writer.h"

namespace pennon::file::v2_0 {

/// As `Format::make_writer`.
Result<std::unique_ptr<FieldWriter>> MakeWriter(const Field& field, const Base& base,
                                                PageSink& sink);

}  // namespace pennon::file::v2_0
