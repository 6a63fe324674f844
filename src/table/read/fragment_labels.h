#pragma once

#include "file/labels.h"
#include "table/storage.h"

namespace pennon::table {

/// Tells whether the live rows of some fragments could share one, as far as the labels of
/// dictionaries go. It reads only columns with narrow keys. Not thread-safe.
class FragmentLabels {
 public:
  /// `storage` must outlive it. `fields` are top-level.
  FragmentLabels(const Storage& storage, std::span<const file::Field> fields);

  /// Returns whether the labels of all the fragments so far still fit their keys.
  Result<bool> Add(const FragmentEntry& entry);

 private:
  const Storage& storage_;
  std::vector<file::Field> fields_;
  std::vector<file::LabelCounter> counters_;
};

}  // namespace pennon::table
