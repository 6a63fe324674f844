// Converting some of the leaves of a nested array, and keeping all around them.
#pragma once

#include <functional>

#include "base/row_set.h"
#include "file/schema.h"

namespace pennon::file {

struct LeafSlots {
  const Field& field;
  /// What it is to become.
  const Field& to;
  const arrow::ArrayData& array;
  /// Those that lie in the wanted rows, and that neither are null nor are hidden by a null.
  RowSet slots;
  /// The position in the whole array of the row that holds a slot.
  std::function<int64_t(int64_t slot)> row_of;
};

struct LeafMap {
  bool (*selects)(const Field& field);
  /// Gives an array as long as the leaf's.
  std::function<Result<std::shared_ptr<arrow::ArrayData>>(const LeafSlots& leaf)> convert;
};

/// Gives an array of `to`, which differs from `field` only in the selected leaves. The array need
/// only have passed Arrow's cheap validation.
Result<std::shared_ptr<arrow::ArrayData>> MapLeaves(const Field& field, const Field& to,
                                                    const std::shared_ptr<arrow::ArrayData>& array,
                                                    const RowSet& rows, const LeafMap& map);

/// One value of a string or large binary array, with its offsets checked.
Result<Bytes> CheckedValue(const arrow::ArrayData& array, int64_t slot);

}  // namespace pennon::file
