// Turns a parsed expression into typed nodes, given the columns that it may name.
#pragma once

#include <vector>

#include "sql/column_path.h"
#include "sql/eval/node.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {

/// A column, and the `Input` node that stands for it.
struct ColumnInput {
  ColumnPath path;
  NodePtr node;
};

struct Bound {
  NodePtr root;
  /// In the order of their first use. Each term has its own.
  std::vector<ColumnInput> inputs;
  /// Of a condition: the operands of its outermost ANDs, or else itself.
  std::vector<Bound> terms;

  /// The condition that all of `terms` are true.
  static Bound AllOf(std::vector<Bound> terms);
};

enum class Purpose : bool { kValue, kCondition };

/// Errors carry their place, for `Explain`. `column` is as in `assigned_times.h`.
Result<Bound> BindSyntax(const Syntax& syntax, const arrow::Schema& schema, Purpose purpose,
                         const TypePtr& column);

}  // namespace pennon::sql
