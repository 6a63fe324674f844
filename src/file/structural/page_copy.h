// Carrying rows into another file without decoding them.
#pragma once

#include "file/page_sink.h"
#include "file/structural/shape.h"

namespace pennon::file::structural {

/// Whether `rows` of a page, counted within it, can become a page by copying: all of any page that
/// may join ours, or some of a full-zip page without lists.
Result<bool> CanCopy(const Shape& shape, const Page& page, Range rows);

/// For rows that `CanCopy`. Reads nothing but their part of a row index.
Result<NewPage> CopyRows(io::ReadableFile& file, const Page& page, Range rows);

}  // namespace pennon::file::structural
