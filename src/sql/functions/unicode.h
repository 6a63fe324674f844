// Kernels for arrays of strings or large strings. Each is quick if the whole array is ASCII.
#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

Result<Datum> CharacterCounts(const Datum& texts, const Rows& rows);

Result<Datum> ToUpperCase(const Datum& texts, const Rows& rows);
Result<Datum> ToLowerCase(const Datum& texts, const Rows& rows);

/// Maps each character to one that stands for all its cases.
Result<Datum> FoldCase(const Datum& texts, const Rows& rows);

/// Upper case for the first character of each run of letters and digits, lower case for the rest.
Result<Datum> ToTitleCase(const Datum& texts, const Rows& rows);

}  // namespace pennon::sql
