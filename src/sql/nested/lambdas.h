// Functions that evaluate an expression for each item of a list, as `array_filter(l, x -> x > 0)`.
#pragma once

#include <functional>
#include <string_view>

#include "sql/eval/node.h"

namespace pennon::sql {

/// Binds the expression after the arrow, given the node for its parameter. It may read columns too.
using LambdaBinder = std::function<Result<NodePtr>(const NodePtr& parameter)>;

/// `name` is one for which `TakesLambda` is true.
Result<NodePtr> BindLambdaCall(std::string_view name, const NodePtr& list,
                               const LambdaBinder& bind_body);

}  // namespace pennon::sql
