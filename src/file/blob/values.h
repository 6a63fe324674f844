// Blobs as callers give them.
#pragma once

#include "base/row_set.h"
#include "file/schema.h"

namespace pennon::file {

/// Whether an Arrow field is a blob in the form of values.
bool TakesBlobValues(const arrow::Field& field);

/// Gives binary values, URIs, or a struct with some of the parts of `type` all of its parts, which
/// may still need a cast.
Result<std::shared_ptr<arrow::Array>> WithAllBlobParts(const std::shared_ptr<arrow::Array>& given,
                                                       const arrow::DataType& type);

struct BlobValue {
  Bytes data;
  /// Empty if there is data.
  std::string uri;
  /// Empty for the whole object.
  Range range;
};

/// A slot that is not null, of an array in the form of values. Refuses one that makes no sense.
Result<BlobValue> BlobValueAt(const arrow::ArrayData& array, int64_t slot);

}  // namespace pennon::file
