// Times in an expression whose value goes into a column. SQL's own timestamps have no zone, and a
// column with a zone takes such a time for a local one. So whatever stands for an instant, as
// `now()` does, must carry the column's zone from the start. `column` is that column's type, or
// null if the value goes into none.
#pragma once

#include <arrow/type.h>

#include "sql/eval/cast.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {

/// As `BindCall`. The clock is read in the column's unit, so that the column can hold its time.
Result<NodePtr> BindCallFor(const TypePtr& column, std::string_view name, const Nodes& args);

/// As `Cast`, but a timestamp gets the column's zone, and a date becomes its midnight there.
Result<NodePtr> CastFor(const TypePtr& column, NodePtr value, const TypePtr& type,
                        OnBadValue on_bad_value = OnBadValue::kFail);

/// The unit of a literal that names none: `unit`, unless that would drop some of its digits.
arrow::TimeUnit::type LiteralUnitFor(const TypePtr& column, const Syntax& literal,
                                     arrow::TimeUnit::type unit);

}  // namespace pennon::sql
