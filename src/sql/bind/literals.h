// The values and types that an expression spells out.
#pragma once

#include <string_view>

#include "sql/eval/node.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {

/// A number is the first of int64, uint64 and double that can hold it. For `unit`, see `BindType`.
Result<NodePtr> BindLiteral(const Syntax& literal, arrow::TimeUnit::type unit);

/// A number in the plain type `type` if it is of that kind and fits, and otherwise in its own.
Result<NodePtr> NumberAs(std::string_view number, const TypePtr& type);

/// A number as an integer or a decimal, if one of them can hold it.
Result<NodePtr> ExactNumber(std::string_view number);

/// A timestamp or a time that states no precision has `unit`.
Result<TypePtr> BindType(const Syntax& type, arrow::TimeUnit::type unit);

}  // namespace pennon::sql
