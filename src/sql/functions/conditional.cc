// Functions that choose among their arguments.
#include <array>
#include <span>

#include <arrow/api.h>

#include "sql/eval/cast.h"
#include "sql/eval/compare.h"
#include "sql/eval/logic.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"

namespace pennon::sql {
namespace {

Result<NodePtr> FirstNotNull(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr result, Coalesce(args));
  return EncodedLike(result, args);
}

Result<NodePtr> IfNotNull(const Nodes& args) { return Case({IsNull(args[0])}, {args[2], args[1]}); }

Result<NodePtr> NullIf(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const Nodes both, Unify(args));
  const NodePtr value = Shared(both[0]);
  ARROW_ASSIGN_OR_RAISE(const NodePtr equal, Compare(Comparison::kEqual, value, both[1]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr result, Case({equal}, {NullOf(value->type), value}));
  return JsonLike(EncodedLike(result, args), {args[0]});
}

Result<NodePtr> IsDistinct(const Nodes& args) {
  const NodePtr a = Shared(args[0]);
  const NodePtr b = Shared(args[1]);
  ARROW_ASSIGN_OR_RAISE(const NodePtr equal, Compare(Comparison::kEqual, a, b));
  return Not(Or({IsTrue(equal), And({IsNull(a), IsNull(b)})}));
}

/// The value that beats all others. Nulls do not take part.
template <Comparison kBeats>
Result<NodePtr> Extreme(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const Nodes values, Unify(args));
  const TypePtr& type = values.front()->type;
  const NodePtr best = Input(type);
  const NodePtr next = Input(type);
  ARROW_ASSIGN_OR_RAISE(const NodePtr beats, Compare(kBeats, next, best));
  ARROW_ASSIGN_OR_RAISE(const NodePtr step, Case({Or({IsNull(best), beats})}, {next, best}));
  const auto evaluate = [=](Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(Datum result, rows.Evaluate(*values.front()));
    for (const NodePtr& value : std::span(values).subspan(1)) {
      Rows pair(rows.length(), rows.context());
      pair.Remember(*best, result);
      ARROW_ASSIGN_OR_RAISE(Datum operand, value->evaluate(rows));
      pair.Remember(*next, std::move(operand));
      ARROW_ASSIGN_OR_RAISE(result, pair.Evaluate(*step));
    }
    return result;
  };
  auto node = std::make_shared<Node>(*Control(type, values, evaluate));
  // Unlike other choices, this one needs all its operands for every row.
  for (const NodePtr& value : values) node->certain_failure &= value->certain_failure;
  return EncodedLike(node, args);
}

constexpr auto kConditionalFunctions = std::to_array<Function>({
    {"coalesce", 1, kAnyNumber, FirstNotNull},
    {"nvl ifnull", 2, 2, Coalesce},
    {"nvl2", 3, 3, IfNotNull},
    {"nullif", 2, 2, NullIf},
    {"is_distinct_from", 2, 2, IsDistinct},
    {"<=>", 2, 2, [](const Nodes& args) { return IsDistinct(args).Map(Not); }},
    {"is_valid", 1, 1, [](const Nodes& args) -> Result<NodePtr> { return Not(IsNull(args[0])); }},
    {"greatest", 1, kAnyNumber, Extreme<Comparison::kGreater>},
    {"least", 1, kAnyNumber, Extreme<Comparison::kLess>},
});

}  // namespace

std::span<const Function> ConditionalFunctions() { return kConditionalFunctions; }

}  // namespace pennon::sql
