// The parts of `Cast` for lists and for structs.
#pragma once

#include "sql/eval/cast.h"

namespace pennon::sql {

/// Converts each item. A list of another length than a fixed size is a bad value.
Result<NodePtr> CastList(const NodePtr& list, const TypePtr& to, OnBadValue on_bad_value);

/// Converts the fields that `to` names, and drops the others.
Result<NodePtr> CastStruct(const NodePtr& value, const TypePtr& to, OnBadValue on_bad_value);

}  // namespace pennon::sql
