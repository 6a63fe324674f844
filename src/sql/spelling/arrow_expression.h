// From the expressions of Arrow's compute library to SQL, so that one evaluator serves both.
#pragma once

#include <string>

#include <arrow/compute/expression.h>

#include "base/error.h"

namespace pennon::sql {

/// Refuses, by name, a function or a constant that SQL lacks.
Result<std::string> SpellExpression(const arrow::compute::Expression& expression);

}  // namespace pennon::sql
