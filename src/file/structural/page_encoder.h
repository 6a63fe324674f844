#pragma once

#include "file/hints.h"
#include "file/page_sink.h"
#include "file/structural/leaf.h"

namespace pennon::file::structural {

/// Emits the rows of `leaf` as one page, or as several where the format's limits demand it. If no
/// slot is valid, the leaf need not have any.
Status EncodePages(Leaf leaf, const Hints& hints, Version version, const EmitPage& emit);

}  // namespace pennon::file::structural
