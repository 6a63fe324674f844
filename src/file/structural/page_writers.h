// Lay out a page whose encodings have been chosen. The readers describe the bytes.
#pragma once

#include "file/dictionary.h"
#include "file/hints.h"
#include "file/page_sink.h"
#include "file/structural/page_levels.h"

namespace pennon::file::structural {

/// All of a page but its values.
struct PageFrame {
  const Leaf& leaf;
  const PageLevels& levels;
  const Hints& hints;
  Version version;
};

/// `value` is null if no slot is valid. A value needs format 2.2 and a page without levels.
NewPage WriteConstant(const PageFrame& frame, const Bytes* value);

/// With `dictionary`, the values are indices into it. A `CapacityError` says that some two
/// neighbouring values, or the entries between them, are too much for a chunk.
Result<NewPage> WriteMiniBlock(const PageFrame& frame, const Encoding& encoding,
                               const Values& values, const Values* dictionary);

Result<NewPage> WriteFullZip(const PageFrame& frame, const Encoding& encoding,
                             const Values& values);

/// The full-zip page that is just an array: `rows` valid values, in no struct or list that is null.
NewPage WritePlain(const Shape& shape, int64_t rows, std::shared_ptr<arrow::Buffer> values);

}  // namespace pennon::file::structural
