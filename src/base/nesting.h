// The limit on how deeply the fields of a column nest.
#pragma once

#include <string_view>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon {

/// The column itself is level 1. Arrow's C interface, by which every Python library gets its data,
/// carries no more. Lance has no limit of its own, and Arrow's IPC format allows one more level.
inline constexpr int kMaxNesting = 63;

/// The refusal of a column that is past the limit.
Status NestedTooDeeply(std::string_view column);

/// The items of a list or vector, and the values of a dictionary, count as a level. It looks no
/// deeper than the limit, so it is safe on any type.
Status CheckNesting(const arrow::FieldVector& columns);

}  // namespace pennon
