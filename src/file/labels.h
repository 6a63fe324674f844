// The labels of dictionary fields whose keys have 8 or 16 bits.
//
// Each page has a dictionary of its own, and Lance joins those of the pages that one read touches.
// That fails if the keys cannot number the labels in use, so a file must not hold more than they
// can.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "base/row_set.h"
#include "file/schema.h"

namespace pennon::file {

/// Whether it, or any field below it, is such a dictionary.
bool HasNarrowKeys(const Field& field);

/// The field with keys of 32 bits in those dictionaries.
Field WithWideKeys(Field field);

/// The same for values of `field`, so that they can be concatenated whatever their dictionaries
/// are.
Result<std::shared_ptr<arrow::Array>> WidenKeys(const Field& field,
                                                const std::shared_ptr<arrow::Array>& values);

/// Collects the labels that one file's rows use in a top-level field. Not thread-safe.
class LabelCounter {
 public:
  /// `filler` says that the file has deleted rows, which may point at any label.
  explicit LabelCounter(Field field, bool filler = false);

  /// `values` may have wider keys than the field. Gives a `CapacityError` once there are too many
  /// labels, whose message says what the user can do.
  Status Add(const arrow::Array& values);

  /// The same for a writer, to whom too many labels are bad input.
  Status Admit(const arrow::Array& values);

 private:
  Status AddLeaf(const Field& leaf, const arrow::ArrayData& array, const RowSet& slots);

  Field field_;
  bool narrow_;
  bool filler_;
  std::unordered_map<int32_t, std::unordered_set<std::string>> labels_;
};

}  // namespace pennon::file
