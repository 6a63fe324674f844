// Finds the null structs that Pennon 0.1.0 stored so that Lance misreads them.
#pragma once

#include "file/file_reader.h"

namespace pennon::file::structural {

/// Whether, in any of `rows`, a leaf of the top-level `field` shows a value inside a null struct,
/// or two leaves in one file disagree on whether their struct is null. Pennon reads both rightly,
/// so writing the field again cures them. `columns` are loaded, and blobs are given as descriptors.
Result<bool> HasMisreadStructs(const Field& field, const ColumnMap& columns, const RowSet& rows);

}  // namespace pennon::file::structural
