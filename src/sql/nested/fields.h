// Looks into structs and maps.
#pragma once

#include <string>

#include "sql/eval/node.h"

namespace pennon::sql {

/// A field of a struct, as `FindField` finds it, or a map's value for the key `name`.
Result<NodePtr> FieldOf(const NodePtr& parent, const std::string& name, bool exact);

/// The value of the first entry that has `key`, or null. `map` must be plain.
Result<NodePtr> MapValue(const NodePtr& map, const NodePtr& key);

}  // namespace pennon::sql
