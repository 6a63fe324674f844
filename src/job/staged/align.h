#pragma once

#include "job/receipt.h"
#include "job/staged/stage.h"

namespace pennon::job {

/// Makes one fragment's file from the sections of runs that name it. Values for deleted rows are
/// left out, and an address that occurs twice is an error.
Result<Receipt> Align(Stage& stage, const table::FragmentEntry& entry,
                      std::span<const Excerpt> routes);

}  // namespace pennon::job
