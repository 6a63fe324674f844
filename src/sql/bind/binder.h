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
  /// Each once, in the order of their first use.
  std::vector<ColumnInput> inputs;
};

enum class Purpose : bool { kValue, kCondition };

/// Errors carry their place, for `Explain`.
Result<Bound> BindSyntax(const Syntax& syntax, const arrow::Schema& schema, Purpose purpose);

}  // namespace pennon::sql
