// Finding the distinct ones among values.
#pragma once

#include <optional>

#include "file/values.h"

namespace pennon::file {

struct Dictionary {
  /// In the order of their first occurrence.
  Values items;
  PoolVector<uint32_t> indices;
};

/// Gives up beyond `max_items` distinct values. Not for vectors with null items.
std::optional<Dictionary> BuildDictionary(const ValueType& type, const Values& values,
                                          int64_t max_items);

/// False if a sample shows that there are far more than `max_items` distinct values.
bool MayHaveFewDistinct(const Values& values, int64_t max_items);

/// Removes repeated items from a dictionary that was joined from several. Unused ones go too, if
/// there are more than `max_items` otherwise; a `CapacityError` says that this was not enough.
Result<Dictionary> Unify(const ValueType& type, const Values& items,
                         std::span<const uint32_t> indices, int64_t max_items);

}  // namespace pennon::file
