// The portable serialization of 32-bit Roaring bitmaps.
#pragma once

#include <string>

#include "base/bytes.h"
#include "base/row_set.h"

namespace pennon {

/// Parses and fully validates a bitmap, with or without run containers.
Result<RowSet> ParseRoaring(Bytes bytes);

/// Every member must fit 32 bits. An empty set gives the eight bytes `3a 30 00 ...`.
std::string SerializeRoaring(const RowSet& members);

}  // namespace pennon
