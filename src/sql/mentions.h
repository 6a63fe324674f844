// The columns that an expression names, found without a schema.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace pennon::sql {

/// One place in a text that names a top-level column.
struct Mention {
  std::string name;
  /// Whether the name was quoted, and so must match in case.
  bool exact = false;
  size_t offset = 0;
  size_t length = 0;
  /// Whether it is in a lambda, where another name needs backticks to be told from the parameter.
  bool in_lambda = false;
};

/// Ascending by their offsets.
Result<std::vector<Mention>> MentionsIn(std::string_view expression);

/// The start of a name from a list of columns, such as `point` in `point.x`.
Mention TopOfPath(std::string_view path);

/// The first function in it that may give another value each time, or nothing.
Result<std::string> VolatileFunctionIn(std::string_view expression);

/// Refuses a filter that draws random values, for a caller that may test a row more than once.
Status CheckFilterIsRepeatable(std::string_view filter);

/// Whether they differ at most in their spaces and comments.
bool HaveSameTokens(std::string_view one, std::string_view other);

/// The name as an expression or a path must spell it.
std::string SpellName(std::string_view name, bool always_quoted = false);

}  // namespace pennon::sql
