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
std::span<const Function> DigestFunctions();
std::span<const Function> JsonFunctions();
std::span<const Function> ListAccessFunctions();
std::span<const Function> ListBuildingFunctions();
std::span<const Function> ListEditFunctions();
std::span<const Function> ListSearchFunctions();
std::span<const Function> ListTextFunctions();
std::span<const Function> MapFunctions();
std::span<const Function> MathFunctions();
std::span<const Function> PatternFunctions();
std::span<const Function> StringFunctions();
std::span<const Function> StringPartFunctions();
std::span<const Function> StructFunctions();
std::span<const Function> TimeFunctions();
std::span<const Function> TypeFunctions();
std::span<const Function> VectorFunctions();

/// The rows of all families.
std::span<const Function> AllFunctions();

/// A name that starts with `array_` may start with `list_` too. An unknown name gives an error,
/// which suggests another if that is close.
Result<NodePtr> BindCall(std::string_view name, const Nodes& args);

}  // namespace pennon::sql
