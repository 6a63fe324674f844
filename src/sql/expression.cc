#include "sql/expression.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include <arrow/api.h>
#include <arrow/compute/initialize.h>
#include <arrow/util/utf8.h>

#include "sql/bind/binder.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/memory_cap.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {
namespace {

Result<Bound> ParseAndBind(std::string_view text, const arrow::Schema& schema, Purpose purpose,
                           const TypePtr& column = nullptr) {
  ARROW_RETURN_NOT_OK(arrow::compute::Initialize());
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) return Status::Invalid("the expression is not valid UTF-8");
  const Result<Syntax> syntax = Parse(text);
  Result<Bound> bound =
      syntax.ok() ? BindSyntax(*syntax, schema, purpose, column) : syntax.status();
  return bound.ok() ? std::move(bound) : Explain(bound.status(), text);
}

/// The paths of `inputs`, each once, and without those that lie inside another.
std::vector<ColumnPath> OutermostPaths(const std::vector<ColumnInput>& inputs) {
  std::set<ColumnPath> all;
  for (const ColumnInput& input : inputs) all.insert(input.path);
  std::set<ColumnPath> listed;
  std::vector<ColumnPath> paths;
  for (const ColumnInput& input : inputs) {
    ColumnPath parent = input.path;
    parent.pop_back();
    while (!parent.empty() && !all.contains(parent)) parent.pop_back();
    if (parent.empty() && listed.insert(input.path).second) paths.push_back(input.path);
  }
  return paths;
}

Result<ArrayPtr> FindColumn(const ColumnInput& input, const arrow::RecordBatch& rows,
                            arrow::MemoryPool* pool) {
  ArrayPtr array = rows.GetColumnByName(input.path.front());
  std::string name = input.path.front();
  for (const std::string& field : std::span(input.path).subspan(1)) {
    name += '.' + field;
    if (array) ARROW_RETURN_NOT_OK(StructField(array, field, pool).Value(&array));
  }
  if (!array) return Status::Invalid("the rows lack the column ", Quoted(name));
  if (!array->type()->Equals(*input.node->type)) {
    return Status::Invalid("the column ", Quoted(name), " is ", *array->type(),
                           ", but the expression was bound to ", *input.node->type);
  }
  return array;
}

/// Under a cap, its counting pool takes the place of `pool`.
Result<ArrayPtr> EvaluateAtOnce(const Bound& bound, const arrow::RecordBatch& rows,
                                arrow::MemoryPool* pool) {
  MemoryCap* cap = MemoryCap::Current();
  ExecContext context(cap != nullptr ? MemoryCap::CountingPool() : pool);
  context.set_use_threads(false);
  Rows values(rows.num_rows(), &context);
  for (const ColumnInput& input : bound.inputs) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr column, FindColumn(input, rows, pool));
    values.Remember(*input.node, column);
  }
  Result<ArrayPtr> result = values.Evaluate(*bound.root);
  if (result.ok()) ARROW_RETURN_NOT_OK(MemoryCap::Check());
  if (!result.status().IsCapacityError()) return result;
  // The strings or the items are too many for one array.
  if (cap != nullptr && rows.num_rows() > 1) return cap->Refuse();
  return Status(arrow::StatusCode::Invalid, "the result is too large: " + result.status().message(),
                result.status().detail());
}

/// A condition's result is narrow, so it keeps to a cap by evaluating a few rows at a time.
Result<ArrayPtr> EvaluateInSlices(const Bound& condition, const arrow::RecordBatch& rows,
                                  BatchSizer& sizer, arrow::MemoryPool* pool) {
  const int64_t max_bytes = MemoryCap::Current()->bytes();
  arrow::ArrayVector parts;
  for (int64_t done = 0; done < rows.num_rows(); done += parts.back()->length()) {
    ArrayPtr& part = parts.emplace_back();
    const auto attempt = [&](int64_t count) -> Result<int64_t> {
      const auto slice = count < rows.num_rows() ? rows.Slice(done, count) : nullptr;
      ARROW_ASSIGN_OR_RAISE(part, EvaluateAtOnce(condition, slice ? *slice : rows, pool));
      return count;
    };
    ARROW_RETURN_NOT_OK(sizer.Fit(rows.num_rows() - done, max_bytes, attempt));
  }
  return parts.size() == 1 ? parts.front() : arrow::Concatenate(parts, pool);
}

}  // namespace

struct Expression::State {
  State(std::shared_ptr<const std::string> text, Bound bound)
      : text(std::move(text)), columns(OutermostPaths(bound.inputs)), bound(std::move(bound)) {}

  /// A filter's steps share it.
  std::shared_ptr<const std::string> text;
  std::vector<ColumnPath> columns;
  Bound bound;
  /// For a condition, which sizes its own batches.
  mutable BatchSizer sizer;
};

Expression::Expression(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Result<Expression> Expression::Bind(std::string_view text, const arrow::Schema& schema,
                                    const TypePtr& column) {
  ARROW_ASSIGN_OR_RAISE(Bound bound, ParseAndBind(text, schema, Purpose::kValue, column));
  return Expression(std::make_shared<State>(std::make_shared<std::string>(text), std::move(bound)));
}

Result<Expression> Expression::BindFilter(std::string_view text, const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(Bound bound, ParseAndBind(text, schema, Purpose::kCondition));
  return Expression(std::make_shared<State>(std::make_shared<std::string>(text), std::move(bound)));
}

const std::shared_ptr<arrow::DataType>& Expression::type() const {
  return state_->bound.root->type;
}

const std::vector<ColumnPath>& Expression::columns() const { return state_->columns; }

bool Expression::can_fail() const { return state_->bound.root->can_fail; }

std::vector<Expression> Expression::Steps() const {
  const std::vector<Bound>& terms = state_->bound.terms;
  const auto failing =
      std::ranges::find_if(terms, [](const Bound& term) { return term.root->can_fail; });
  // Terms that cannot fail may change places, so those on the same columns go together.
  std::vector<std::vector<Bound>> groups;
  std::map<std::vector<ColumnPath>, size_t> group_of;
  for (const Bound& term : std::span(terms.begin(), failing)) {
    const size_t group =
        group_of.try_emplace(OutermostPaths(term.inputs), groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(term);
  }
  if (failing != terms.end()) groups.emplace_back(failing, terms.end());
  std::vector<Expression> steps;
  steps.reserve(groups.size());
  for (std::vector<Bound>& group : groups) {
    steps.push_back(
        Expression(std::make_shared<State>(state_->text, Bound::AllOf(std::move(group)))));
  }
  return steps;
}

Result<std::shared_ptr<arrow::Array>> Expression::Evaluate(const arrow::RecordBatch& rows,
                                                           arrow::MemoryPool* pool) const {
  const Bound& bound = state_->bound;
  const bool sliced =
      !bound.terms.empty() && MemoryCap::Current() != nullptr && rows.num_rows() > 0;
  Result<ArrayPtr> result = sliced ? EvaluateInSlices(bound, rows, state_->sizer, pool)
                                   : EvaluateAtOnce(bound, rows, pool);
  return result.ok() ? std::move(result) : Explain(result.status(), *state_->text);
}

}  // namespace pennon::sql
