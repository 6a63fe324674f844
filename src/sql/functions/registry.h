// The functions that an expression can call. To add one, add a row to the table of its family.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string_view>

#include "sql/eval/node.h"

namespace pennon::sql {

inline constexpr size_t kAnyNumber = std::numeric_limits<size_t>::max();

struct Function {
  /// In lower case, with single spaces between them.
  std::string_view names;
  size_t fewest_args;
  size_t most_args;
  /// Checks the types of the arguments, whose number is already checked.
  Result<NodePtr> (*bind)(const Nodes& args);
};

std::span<const Function> ConditionalFunctions();
std::span<const Function> DateFunctions();
std::span<const Function> ListFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> PatternFunctions();
std::span<const Function> StringFunctions();

/// An unknown name gives an error that suggests the nearest one.
Result<NodePtr> BindCall(std::string_view name, const Nodes& args);

}  // namespace pennon::sql
