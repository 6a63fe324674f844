#pragma once

#include "base/memory.h"

namespace pennon::job {

/// Such as a row's address, and the place of its value.
struct Pair {
  uint64_t key;
  uint64_t value;
};

using Pairs = PoolVector<Pair>;

/// A stable sort by the bits of the keys that are in `mask`. It takes as much memory again.
void SortByKey(Pairs& pairs, uint64_t mask = UINT64_MAX);

}  // namespace pennon::job
