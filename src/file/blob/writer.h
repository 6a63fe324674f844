#pragma once

#include "file/blob/sidecars.h"
#include "file/field_writer.h"

namespace pennon::file {

/// As `Format::make_writer`, for a field that `HasBlobs`. The field's own form says which
/// descriptors are stored, but the writer always takes the form of values. No descriptor
/// passes from one file to another unchanged, but that of an external blob.
Result<std::unique_ptr<FieldWriter>> MakeBlobWriter(const Field& field, const Base& base,
                                                    PageSink& sink, Sidecars& sidecars);

}  // namespace pennon::file
