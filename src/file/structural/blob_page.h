// The layout of legacy blobs: a page of descriptors without any levels. A descriptor of size 0
// whose position is not 0 is a null, and the position is its definition level times 65,536.
#pragma once

#include "file/page_sink.h"
#include "file/structural/page_reader.h"

namespace pennon::file::structural {

/// For a layout that has `blob_layers`.
Result<std::unique_ptr<PageReader>> MakeBlobPageReader(const PageParts& parts);

/// As `EncodePages`.
Status EncodeBlobPages(Leaf leaf, Version version, const EmitPage& emit);

}  // namespace pennon::file::structural
