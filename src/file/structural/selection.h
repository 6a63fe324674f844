// The policy that picks encodings. It prefers the smallest, but not for a gain too small to pay
// for decoding.
#pragma once

#include "file/dictionary.h"
#include "file/hints.h"
#include "file/structural/encoding.h"

namespace pennon::file::structural {

struct Selection {
  Encoding encoding;
  bool full_zip = false;
  /// What to store in place of the values: their indices, or their FSST form.
  std::optional<Values> recoded;
  std::optional<Values> dictionary;
};

/// `values` are not none, and their nulls are tidy. `has_levels` is whether the page stores any.
Result<Selection> Select(const ValueType& type, const Values& values, bool has_levels,
                         const Hints& hints);

/// For a page that must have a dictionary, with indices of `index_width` bytes.
Selection SelectIndices(Dictionary dictionary, int64_t index_width, const Hints& hints);

/// Whether a page of these vectors, with no null, is a plain array.
bool StoresVectorsPlainly(const ValueType& type, const Hints& hints);

}  // namespace pennon::file::structural
