#include "sql/functions/arguments.h"

#include <arrow/api.h>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"

namespace pennon::sql {

Status WrongArgument(std::string_view wanted, const NodePtr& arg) {
  return Status::Invalid("expected ", wanted, ", found ", *arg->type);
}

Result<NodePtr> TextArg(const NodePtr& arg) {
  if (!Is(*PlainType(arg->type), kString | kNull)) return WrongArgument("a string", arg);
  return PrintedArg(arg);
}

Result<NodePtr> PrintedArg(const NodePtr& arg) {
  const bool large = arrow::is_large_binary_like(PlainType(arg->type)->id());
  return Cast(arg, large ? arrow::large_utf8() : arrow::utf8());
}

Result<NodePtr> WholeArg(const NodePtr& arg) {
  if (!Is(*PlainType(arg->type), kInteger | kNull)) return WrongArgument("an integer", arg);
  return Cast(arg, arrow::int64());
}

Result<std::optional<std::string>> ConstantText(const NodePtr& arg, std::string_view what) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(arg));
  ARROW_RETURN_NOT_OK(text->certain_failure);
  if (!text->constant) return Status::NotImplemented(what, " must be a constant");
  if (!text->constant->is_valid) return std::nullopt;
  return std::string(TextOf(*text->constant));
}

}  // namespace pennon::sql
