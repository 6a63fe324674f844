#pragma once

#include "file/hints.h"
#include "file/page_sink.h"
#include "file/v2_0/shape.h"

namespace pennon::file::v2_0 {

/// Emits one page, or several if a dictionary's keys cannot tell all the values apart.
Status EncodePages(const Shape& shape, Slots slots, const Hints& hints, const EmitPage& emit);

/// A page of `rows` values of a fixed width, none of them null or with a null item. Not for
/// booleans.
NewPage PlainPage(const ValueType& type, int64_t rows, std::shared_ptr<arrow::Buffer> bytes);

NewPage NullPage(int64_t rows);

/// The one page of a struct's own column.
NewPage StructPage(int64_t rows);

}  // namespace pennon::file::v2_0
