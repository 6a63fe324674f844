#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace pennon::sql {

/// How deep operations may nest, and apart from them parentheses. It bounds every recursion of this
/// layer.
inline constexpr int kMaxDepth = 256;

/// A parsed expression. Negated forms, such as NOT IN and IS NOT NULL, stand below a `kNot`.
struct Syntax {
  enum class Kind : uint8_t {
    kNull,
    kBoolean,       // `text` is "true" or "false".
    kNumber,        // `text` as written, with its sign.
    kString,        // `text` is the value.
    kBytes,         // `text` is the value.
    kInterval,      // `text` is like "1 day 2 hours".
    kColumn,        // `text` is the name.
    kField,         // The field `text` of `args[0]`.
    kType,          // `text` is the name in lower case, and `args` are its numbers.
    kCast,          // value, type
    kTryCast,       // value, type
    kTypedLiteral,  // string, type
    kAnd,           // Two or more terms.
    kOr,            // Two or more terms.
    kNot,           // value
    kIs,            // value; `text` is "null", "true" or "false".
    kComparison,    // left, right; `text` is one of = <> < <= > >=.
    kArithmetic,    // left, right; `text` is one of + - * / % & | ^ << >>.
    kIn,            // value, items...
    kBetween,       // value, low, high
    kCase,          // (condition, result)..., otherwise
    kCaseOf,        // value, (candidate, result)..., otherwise
    kCall,          // The function `text`, in lower case. Other operators are calls too.
    kLambda,        // body; `text` is the name of its parameter, in lower case.
    kParameter,     // `text` is that name, for the innermost lambda that has it.
  };

  Kind kind;
  std::string text;
  /// Where errors about it point.
  size_t offset = 0;
  std::vector<Syntax> args;
  /// Whether a name was quoted, and so must match in case.
  bool exact = false;
  /// Whether a string was in double quotes, with which other dialects name a column.
  bool double_quoted = false;
  /// The levels of operations, as they were written. A column or a literal has none.
  int depth = 0;
};

/// Whether the second argument of a function is like `x -> x > 0`.
bool TakesLambda(std::string_view function);

Result<Syntax> Parse(std::string_view text);

}  // namespace pennon::sql
