#pragma once

#include "file/structural/layout.h"
#include "file/structural/leaf.h"

namespace pennon::file::structural {

/// A page's structure, in the form that it stores.
struct PageLevels {
  /// `leaf` has a definition level for every entry or for none.
  static Result<PageLevels> Of(const Leaf& leaf);

  std::vector<Declared> layers;
  /// Empty unless some layer takes a level.
  PoolVector<Level> def;
  Level max_def = 0;
  /// The slots that hold a value.
  int64_t valid = 0;
};

/// Whether a page has null structs and yet declares that its leaf has no nulls. Lance then shows
/// whatever lies in the slots under those structs.
bool HidesLeafNulls(const Layout& layout);

/// Whether a page that declares `layers` may share a column with the pages that Pennon makes.
bool MayJoin(const Shape& shape, std::span<const Declared> layers);

}  // namespace pennon::file::structural
