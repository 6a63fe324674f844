// From a nested Arrow array to the levels and values of one leaf column.
#pragma once

#include "file/structural/leaf.h"

namespace pennon::file::structural {

/// Appends `rows` of a top-level field's array, which need only have passed cheap validation.
Status Shred(const arrow::ArrayData& array, Range rows, Leaf& out);

/// Roughly what `Shred` would add, without looking at each row.
int64_t ShreddedBytes(const Shape& shape, const arrow::ArrayData& array, Range rows);

}  // namespace pennon::file::structural
