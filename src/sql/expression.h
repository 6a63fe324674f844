#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "sql/column_path.h"

namespace pennon::sql {

/// A SQL expression, checked against a schema. Immutable, cheap to copy and thread-safe.
class Expression {
 public:
  /// Every mistake that does not depend on the rows is reported here, with its place in `text`.
  /// If a column gets the value, `column` is its type, whose unit and zone the clock then has.
  static Result<Expression> Bind(std::string_view text, const arrow::Schema& schema,
                                 const std::shared_ptr<arrow::DataType>& column = nullptr);

  /// The same, for an expression that must be a condition.
  static Result<Expression> BindFilter(std::string_view text, const arrow::Schema& schema);

  const std::shared_ptr<arrow::DataType>& type() const;

  /// The columns that it reads, each once.
  const std::vector<ColumnPath>& columns() const;

  /// Whether some value can make `Evaluate` fail.
  bool can_fail() const;

  /// Splits a filter into conditions that are all true exactly where it is, mostly on columns of
  /// their own. Only the last can fail, and is for the rows that have passed the others.
  std::vector<Expression> Steps() const;

  /// One value for each row. Columns and struct fields are found in `rows` by name, so it may hold
  /// them in any order, and may lack whatever `columns()` does not name.
  Result<std::shared_ptr<arrow::Array>> Evaluate(const arrow::RecordBatch& rows,
                                                 arrow::MemoryPool* pool) const;

 private:
  struct State;

  explicit Expression(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace pennon::sql
