#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

/// Applies one of `+ - * / % & | ^`, or the shift that starts with `<` or `>`. An integer that
/// overflows is an error, although Lance wraps it.
Result<NodePtr> Arithmetic(char operation, const NodePtr& left, const NodePtr& right);

Result<NodePtr> Negate(const NodePtr& value);

/// The part of `Arithmetic` for `+ - *` on two integers of one type.
NodePtr IntegerArithmetic(char operation, const NodePtr& left, const NodePtr& right);

/// The part of `Arithmetic` for the operators on bits.
Result<NodePtr> BitArithmetic(char operation, const NodePtr& left, const NodePtr& right);

constexpr bool IsBitOperator(char operation) {
  return std::string_view("&|^<>").find(operation) != std::string_view::npos;
}

/// The error for an `operation`, such as "127 + 1", whose result the integer `type` cannot hold.
Status IntegerOverflow(std::string_view operation, const arrow::DataType& type);

/// The part of `Arithmetic` for plain operands that are not both numbers.
Result<NodePtr> TemporalArithmetic(char operation, const NodePtr& left, const NodePtr& right);

}  // namespace pennon::sql
