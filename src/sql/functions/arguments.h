// Checks and converts the arguments of functions. NULL passes as any kind.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sql/eval/node.h"

namespace pennon::sql {

/// The error for an argument that is not `wanted`, such as "a string".
Status WrongArgument(std::string_view wanted, const NodePtr& arg);

/// A plain string or large string.
Result<NodePtr> TextArg(const NodePtr& arg);

/// The same, but any value that has a text is accepted.
Result<NodePtr> PrintedArg(const NodePtr& arg);

/// An int64.
Result<NodePtr> WholeArg(const NodePtr& arg);

/// The value of a string that must be constant, or nothing for NULL. `what` names it in errors.
Result<std::optional<std::string>> ConstantText(const NodePtr& arg, std::string_view what);

}  // namespace pennon::sql
