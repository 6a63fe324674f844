#include "sql/eval/logic.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/json/values.h"

namespace pennon::sql {
namespace {

Result<Datum> NullToFalse(const Datum& condition, const Rows& rows) {
  if (condition.null_count() == 0) return condition;
  ARROW_ASSIGN_OR_RAISE(const Datum known, Call("is_valid", {condition}, rows));
  return Call("and_kleene", {condition, known}, rows);
}

/// True for the rows where `condition` is not `decisive`.
Result<Datum> Undecided(const Datum& condition, bool decisive, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(Datum decided, decisive ? condition : Call("invert", {condition}, rows));
  ARROW_ASSIGN_OR_RAISE(decided, NullToFalse(decided, rows));
  return Call("invert", {decided}, rows);
}

/// AND if one false term decides the result, and OR if one true term does.
NodePtr Connect(Nodes terms, bool decisive) {
  if (terms.empty()) return Constant(arrow::MakeScalar(!decisive));
  if (terms.size() == 1) return terms.front();
  const std::string function = decisive ? "or_kleene" : "and_kleene";
  return Control(arrow::boolean(), terms, [=](Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(Datum result, terms.front()->evaluate(rows));
    for (const NodePtr& term : std::span(terms).subspan(1)) {
      Datum open;
      if (term->can_fail) ARROW_RETURN_NOT_OK(Undecided(result, decisive, rows).Value(&open));
      ARROW_ASSIGN_OR_RAISE(const Datum value, rows.EvaluateWhere(*term, open));
      ARROW_ASSIGN_OR_RAISE(result, Call(function, {result, value}, rows));
    }
    return result;
  });
}

/// The values of a CASE, put together from its branches. It merges them a few at a time, since
/// Arrow's kernel takes more than proportionally longer for many.
class CaseValues {
 public:
  /// Gives `values` to the rows where `taken` is true, which no earlier branch has.
  Status Add(ArrayPtr taken, Datum values, const Rows& rows) {
    constexpr size_t kMostUnmerged = 16;
    if (taken_.size() == kMostUnmerged) ARROW_RETURN_NOT_OK(Merge(merged_, rows).Value(&merged_));
    taken_.push_back(std::move(taken));
    values_.push_back(std::move(values));
    return Status::OK();
  }

  /// Gives `values` to the rows that are left, where `open` is true, and returns the whole.
  Result<Datum> Finish(const ArrayPtr& open, const Datum& values, const Rows& rows) {
    if (taken_.empty()) return rows.ToArray(values).As<Datum>();
    if (!merged_.is_value()) return Merge(values, rows);
    ARROW_RETURN_NOT_OK(Add(open, values, rows));
    return Merge(merged_, rows);
  }

 private:
  /// Rows that no unmerged branch has get `otherwise`, or null if that is empty.
  Result<Datum> Merge(const Datum& otherwise, const Rows& rows) {
    const std::vector<std::string> names(taken_.size());
    Datums args(1);  // Arrow wants the conditions first, as one struct.
    ARROW_ASSIGN_OR_RAISE(args.front(), arrow::StructArray::Make(taken_, names));
    std::ranges::move(values_, std::back_inserter(args));
    if (otherwise.is_value()) args.push_back(otherwise);
    taken_.clear();
    values_.clear();
    return Call("case_when", args, rows);
  }

  arrow::ArrayVector taken_;
  Datums values_;
  Datum merged_;
};

Result<Datum> EvaluateCase(const Nodes& conditions, const Nodes& results, Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(Datum open, rows.ToArray(Datum(true)));
  int64_t open_rows = rows.length();
  CaseValues chosen;
  size_t branch = 0;
  for (; branch < conditions.size(); ++branch) {
    ARROW_ASSIGN_OR_RAISE(Datum holds, rows.EvaluateWhere(*conditions[branch], open));
    ARROW_ASSIGN_OR_RAISE(holds, NullToFalse(holds, rows));
    ARROW_ASSIGN_OR_RAISE(holds, Call("and", {holds, open}, rows));
    const auto taken = holds.array_as<arrow::BooleanArray>();
    const int64_t count = taken->true_count();
    if (count == open_rows) break;  // This branch then serves as the ELSE.
    if (count == 0) continue;
    open_rows -= count;
    ARROW_ASSIGN_OR_RAISE(open, Call("and_not", {open, holds}, rows));
    ARROW_ASSIGN_OR_RAISE(Datum values, rows.EvaluateWhere(*results[branch], holds));
    ARROW_RETURN_NOT_OK(chosen.Add(taken, std::move(values), rows));
  }
  ARROW_ASSIGN_OR_RAISE(const Datum rest, rows.EvaluateWhere(*results[branch], open));
  return chosen.Finish(open.make_array(), rest, rows);
}

Result<Datum> EvaluateCoalesce(const Nodes& choices, Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(Datum result, rows.Evaluate(*choices.front()));
  for (size_t i = 1; i < choices.size() && result.null_count() > 0; ++i) {
    ARROW_ASSIGN_OR_RAISE(const Datum missing, Call("is_null", {result}, rows));
    ARROW_ASSIGN_OR_RAISE(const Datum next, rows.EvaluateWhere(*choices[i], missing));
    ARROW_ASSIGN_OR_RAISE(result, Call("coalesce", {result, next}, rows));
  }
  return result;
}

/// Gives `choose(values)`, once the values have one type that Arrow's kernels keep.
Result<NodePtr> Choose(const Nodes& values, const std::function<NodePtr(const Nodes&)>& choose) {
  ARROW_ASSIGN_OR_RAISE(Nodes choices, Unify(values));
  const TypePtr type = choices.front()->type;
  if (Is(*type, kNull)) return NullOf(type);
  for (NodePtr& choice : choices) choice = WithoutNegativeScale(choice);
  return JsonLike(Reinterpret(choose(choices), type), values);
}

}  // namespace

Result<NodePtr> AsCondition(const NodePtr& node) {
  if (!Is(*PlainType(node->type), kBoolean | kNull)) {
    return Status::Invalid("expected a condition, but this is ", *node->type);
  }
  return Cast(node, arrow::boolean());
}

NodePtr And(Nodes terms) { return Connect(std::move(terms), /*decisive=*/false); }

NodePtr Or(Nodes terms) { return Connect(std::move(terms), /*decisive=*/true); }

NodePtr Not(const NodePtr& condition) {
  return ApplyArrow(arrow::boolean(), "invert", {condition});
}

NodePtr IsTrue(const NodePtr& condition) {
  return Apply(arrow::boolean(), {condition},
               [](const Datums& args, Rows& rows) { return NullToFalse(args[0], rows); });
}

NodePtr IsNull(const NodePtr& node) {
  // A dictionary's values can be null too.
  return ApplyArrow(arrow::boolean(), "is_null", {Plain(node)});
}

Result<NodePtr> Case(const Nodes& conditions, const Nodes& results) {
  return Choose(results, [&](const Nodes& values) {
    Nodes operands = conditions;
    operands.insert(operands.end(), values.begin(), values.end());
    return Control(values.front()->type, operands,
                   [=](Rows& rows) { return EvaluateCase(conditions, values, rows); });
  });
}

Result<NodePtr> Coalesce(const Nodes& values) {
  return Choose(values, [](const Nodes& choices) {
    return Control(choices.front()->type, choices,
                   [choices](Rows& rows) { return EvaluateCoalesce(choices, rows); });
  });
}

}  // namespace pennon::sql
