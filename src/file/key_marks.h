// The marks that make a field part of its table's primary key or clustering key. Lance keeps each
// twice: in the field's metadata, and in the stored message (`Field::other`).
#pragma once

#include "file/schema.h"

namespace pennon::file {

/// Whether either of the two places says so.
bool IsPrimaryKey(const Field& field);

/// Makes the stored message repeat the marks in the metadata.
void StoreKeyMarks(Field& field);

/// These three change `field` alone; its parents then need `UpdateType`.
void RemovePrimaryKeyMark(Field& field);
void RemoveKeyMarks(Field& field);
void CopyKeyMarks(const Field& from, Field& field);

}  // namespace pennon::file
