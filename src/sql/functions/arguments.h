// Checks and converts the arguments of functions. NULL passes as any kind.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"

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

/// The name of a time zone, which must be constant.
Result<std::string> ZoneArg(const NodePtr& arg);

/// A value of one of `families`. A string is read as a timestamp.
Result<NodePtr> MomentArg(const NodePtr& arg, int families = kMoment);

/// What the wall clock shows for the result of `MomentArg`, as int64 ticks of its unit.
NodePtr ClockTicks(const NodePtr& moment);

[[gnu::cold]] Status TimeOutOfRange();

/// The type of a length or a position within `text`.
TypePtr CountType(const NodePtr& text);

/// A row-wise function whose arguments are strings (`std::string_view`) and integers (`int64_t`).
/// Unless `type` is given, the result has that of the first.
template <typename Out, typename... In, typename Body>
Result<NodePtr> OfArguments(const Nodes& args, Body body, const TypePtr& type = nullptr) {
  constexpr std::array kConverters = {std::is_same_v<In, std::string_view> ? TextArg : WholeArg...};
  Nodes converted(kConverters.size());
  for (size_t i = 0; i < converted.size(); ++i) {
    ARROW_RETURN_NOT_OK(kConverters[i](args[i]).Value(&converted[i]));
  }
  return RowWise<Out, In...>(type ? type : converted[0]->type, converted, body);
}

}  // namespace pennon::sql
