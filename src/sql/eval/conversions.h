// Conversions of arrays between plain types, with Lance's results where Arrow's differ.
#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

/// Converts an array. A value that has no counterpart becomes null.
using Conversion = Result<Datum> (*)(const Datum& values, const TypePtr& to, const Rows& rows);

/// Null if there is no such conversion.
Conversion FindConversion(const TypePtr& from, const TypePtr& to);

/// Arrow's cast without its checks: integers wrap.
Result<Datum> Unchecked(const Datum& values, const TypePtr& to, const Rows& rows);

/// The stored numbers of an array of a date, timestamp, time or duration type, as int64.
Result<Datum> Ticks(const Datum& values, const Rows& rows);

}  // namespace pennon::sql
