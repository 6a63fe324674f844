#pragma once

#include <arrow/compute/initialize.h>

#include "base/task.h"

namespace pennon {

/// Runs the body of a public function, with Arrow's kernels registered and no exception let out.
template <typename Work>
auto Guarded(Work&& work) -> decltype(work()) {
  static const Status registered = arrow::compute::Initialize();
  ARROW_RETURN_NOT_OK(registered);
  return CatchOutOfMemory(std::forward<Work>(work));
}

}  // namespace pennon
