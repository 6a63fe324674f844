#pragma once

#include "sql/eval/node.h"

namespace pennon::sql {

/// Applies one of `+ - * / %`. As in Lance, integers wrap, but their division fails on an overflow
/// or a zero.
Result<NodePtr> Arithmetic(char operation, const NodePtr& left, const NodePtr& right);

Result<NodePtr> Negate(const NodePtr& value);

/// The part of `Arithmetic` for plain operands that are not both numbers.
Result<NodePtr> TemporalArithmetic(char operation, const NodePtr& left, const NodePtr& right);

}  // namespace pennon::sql
