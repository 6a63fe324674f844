#include "sql/nested/lambdas.h"

#include "sql/eval/cast.h"
#include "sql/eval/logic.h"
#include "sql/json/values.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

/// Computes a function's values from the lists, and the lambda's value for each of their items.
using Gather = std::function<Result<Datum>(const Lists&, const ArrayPtr& values, const Rows&)>;

/// The node is never folded into a constant, since `body` may read the columns of the row.
NodePtr ForEachItem(TypePtr type, const NodePtr& list, const NodePtr& item, const NodePtr& body,
                    const Gather& gather) {
  const auto evaluate = [=](Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, rows.Evaluate(*list));
    ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(array, rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr owners, lists.Owners(rows));
    Rows items(rows, owners);
    items.Remember(*item, lists.items());
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, items.Evaluate(*body));
    return gather(lists, values, rows);
  };
  return std::make_shared<Node>(Node{.type = std::move(type),
                                     .evaluate = evaluate,
                                     .can_fail = list->can_fail || body->can_fail,
                                     .certain_failure = list->certain_failure});
}

const arrow::BooleanArray& AsFlags(const ArrayPtr& values) {
  return static_cast<const arrow::BooleanArray&>(*values);
}

Result<Datum> KeepMatches(const TypePtr& type, const Lists& lists, const ArrayPtr& flags,
                          const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, PlainValues(lists.items(), rows));
  return PickLists(type, items, rows, [&](int64_t row, Picks& picks) {
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      if (AsFlags(flags)[i] == true) picks.Add(i);
    }
    return lists.IsValid(row);
  });
}

Result<Datum> FirstMatch(const Lists& lists, const ArrayPtr& flags, const Rows& rows) {
  return PickItems(lists.items(), rows, [&](int64_t row) -> std::optional<int64_t> {
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      if (AsFlags(flags)[i] == true) return i;
    }
    return std::nullopt;
  });
}

/// The OR of the flags of each list.
Result<Datum> AnyMatch(const Lists& lists, const ArrayPtr& flags, const Rows& rows) {
  return ForEachRow<bool>(arrow::boolean(), rows, [&](int64_t row) -> std::optional<bool> {
    bool known = lists.IsValid(row);
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      if (AsFlags(flags)[i] == true) return true;
      known = known && flags->IsValid(i);
    }
    return known ? std::optional(false) : std::nullopt;
  });
}

}  // namespace

Result<NodePtr> BindLambdaCall(std::string_view name, const NodePtr& list,
                               const LambdaBinder& bind_body) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr source, In(ListArg(list), name));
  const arrow::Field& field = ItemField(source);
  const NodePtr item = Input(field.type());
  ARROW_ASSIGN_OR_RAISE(const NodePtr body, bind_body(AsDeclaredBy(field, item)));
  if (name.ends_with("transform")) {
    const TypePtr type = ListTypeFor(body->type, {source});
    return ForEachItem(type, source, item, Plain(body),
                       [type](const Lists& lists, const ArrayPtr& values, const Rows& rows) {
                         return MakeListsLike(type, values, rows, lists);
                       });
  }
  ARROW_ASSIGN_OR_RAISE(const NodePtr test, In(AsCondition(body), name));
  if (name.ends_with("filter")) {
    const TypePtr type = ListTypeFor(ValueTypeOf(field), {source});
    return ForEachItem(type, source, item, test, std::bind_front(KeepMatches, type));
  }
  if (name.ends_with("first")) {
    return AsDeclaredBy(field, ForEachItem(field.type(), source, item, test, FirstMatch));
  }
  return ForEachItem(arrow::boolean(), source, item, test, AnyMatch);
}

}  // namespace pennon::sql
