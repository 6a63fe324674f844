#pragma once

#include <string>

#include <arrow/type_fwd.h>

#include "base/error.h"

namespace pennon::sql {

/// The SQL that has this value. It needs no parentheses around it.
Result<std::string> SpellConstant(const arrow::Scalar& value);

/// Puts `mark` around `text`, and doubles it inside.
std::string Enclosed(std::string_view text, char mark);

/// The name that `CAST` takes for this type.
Result<std::string> SpellCastType(const arrow::DataType& type);

}  // namespace pennon::sql
