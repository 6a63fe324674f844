// Builds rows from JSON, and runs expressions on them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include "sql/expression.h"
#include "support/status.h"

namespace pennon::sql {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using TypePtr = std::shared_ptr<arrow::DataType>;

inline constexpr ErrorKind kInvalid = ErrorKind::kInvalidInput;
inline constexpr ErrorKind kUnsupported = ErrorKind::kUnsupported;

inline ArrayPtr FromJson(const TypePtr& type, std::string_view json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

struct TestColumn {
  std::string name;
  TypePtr type;
  std::string_view json;
};

inline BatchPtr MakeRows(const std::vector<TestColumn>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const TestColumn& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(FromJson(column.type, column.json));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), arrays.front()->length(), arrays);
}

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
