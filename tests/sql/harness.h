// Runs expressions on rows.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/api.h>

#include "sql/expression.h"
#include "support/json_rows.h"
#include "support/status.h"

namespace pennon::sql {

using test::ArrayPtr;
using test::BatchPtr;
using test::FromJson;
using test::MakeRows;
using test::TestColumn;
using test::TypePtr;

inline constexpr ErrorKind kInvalid = ErrorKind::kInvalidInput;
inline constexpr ErrorKind kUnsupported = ErrorKind::kUnsupported;

inline Result<ArrayPtr> Compute(std::string_view text, const BatchPtr& rows) {
  ARROW_ASSIGN_OR_RAISE(const Expression expression, Expression::Bind(text, *rows->schema()));
  return expression.Evaluate(*rows, arrow::default_memory_pool());
}

/// Matches the result of `Compute`.
MATCHER_P2(Gives, type, json, "") {
  *result_listener << (arg.ok() ? (*arg)->type()->ToString() + " " + (*arg)->ToString()
                                : arg.status().ToString());
  return arg.ok() && (*arg)->Equals(*FromJson(type, json));
}

/// A letter for each row: T for true, F for false and N for null. Or else the error.
inline std::string Truth(std::string_view text, const BatchPtr& rows) {
  const Result<Expression> filter = Expression::BindFilter(text, *rows->schema());
  if (!filter.ok()) return filter.status().message();
  const Result<ArrayPtr> flags = filter->Evaluate(*rows, arrow::default_memory_pool());
  if (!flags.ok()) return flags.status().message();
  std::string letters;
  for (const std::optional<bool> flag : static_cast<const arrow::BooleanArray&>(**flags)) {
    letters += flag ? "FT"[*flag ? 1 : 0] : 'N';
  }
  return letters;
}

}  // namespace pennon::sql
