#pragma once

#include <string>

#include "sql/eval/node.h"

namespace pennon::sql {

/// Whether a string or binary of variable size equals `constant`. Arrow's kernel calls `memcmp`
/// for each row; this one compares the size and the first word without a branch.
NodePtr EqualsText(const NodePtr& value, std::string constant);

}  // namespace pennon::sql
