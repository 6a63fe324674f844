#pragma once

#include "job/ops/merge/scratch.h"
#include "job/output/receipt.h"
#include "table/commit/edits.h"

namespace pennon::job {

struct Aligned {
  Receipt receipt;
  /// The live rows that have a value in the source, whether or not an edit stays in its place.
  int64_t matched = 0;
};

/// Makes one fragment's file from the sections of runs that name it. Values for deleted rows are
/// left out, and an address that occurs twice is an error.
Result<Aligned> Align(Scratch& scratch, table::DataSettings settings,
                      const table::FragmentEntry& entry, const table::Edits& edits,
                      std::span<const SpillRange> routes);

}  // namespace pennon::job
