#include "sql/nested/list_arguments.h"

#include <algorithm>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/json/values.h"

namespace pennon::sql {

Result<NodePtr> ListArg(const NodePtr& arg) {
  const NodePtr plain = Plain(arg);
  if (Is(plain, kNull)) return NullOf(arrow::list(arrow::null()));
  return Is(plain, kList) ? plain : Result<NodePtr>(WrongArgument("a list", arg));
}

const arrow::Field& ItemField(const NodePtr& list) { return *list->type->field(0); }

TypePtr ListTypeFor(const TypePtr& item, const Nodes& sources) {
  const bool large = std::ranges::any_of(
      sources, [](const NodePtr& list) { return list->type->id() == arrow::Type::LARGE_LIST; });
  return large ? arrow::large_list(FieldFor("item", item)) : arrow::list(FieldFor("item", item));
}

int ListDepth(const TypePtr& type) {
  const TypePtr plain = PlainType(type);
  return Is(*plain, kList) ? 1 + ListDepth(plain->field(0)->type()) : 0;
}

Result<NodePtr> ShallowListArg(const NodePtr& arg) {
  constexpr int kMostDimensions = 8;
  if (ListDepth(arg->type) <= kMostDimensions) return ListArg(arg);
  return Status::NotImplemented("the list has more than ", kMostDimensions, " dimensions");
}

NodePtr WholeConstant(int64_t value) { return Constant(arrow::MakeScalar(value)); }

Result<ListCall> ListCall::Bind(const ListArguments& args) {
  ListCall call;
  ListArguments& own = call.args_ = args;
  // A placeholder stands for the items of each list, so that they meet the values as in COALESCE.
  Nodes items;
  for (NodePtr& list : own.lists) {
    ARROW_ASSIGN_OR_RAISE(list, ListArg(list));
    items.push_back(Input(ValueTypeOf(ItemField(list))));
  }
  items.insert(items.end(), own.values.begin(), own.values.end());
  ARROW_ASSIGN_OR_RAISE(const Nodes unified, Unify(items));
  const TypePtr& item = unified.front()->type;
  if (own.compares) ARROW_RETURN_NOT_OK(CheckOrdered(item));
  call.list_type_ = ListTypeFor(JsonLike(unified.front(), items)->type, own.lists);
  own.values.assign(unified.begin() + std::ssize(own.lists), unified.end());
  for (NodePtr& list : own.lists) {
    if (ItemField(list).type()->Equals(*item)) continue;
    ARROW_ASSIGN_OR_RAISE(list, Cast(list, call.list_type_));
  }
  for (NodePtr& number : own.numbers) {
    ARROW_ASSIGN_OR_RAISE(number, WholeArg(number));
  }
  return call;
}

NodePtr ListCall::Giving(const TypePtr& type, BatchKernel kernel, Fails fails) const {
  Nodes operands = args_.lists;
  operands.insert(operands.end(), args_.values.begin(), args_.values.end());
  const size_t first_number = operands.size();
  operands.insert(operands.end(), args_.numbers.begin(), args_.numbers.end());
  const auto run = [kernel = std::move(kernel), first_value = args_.lists.size(), first_number,
                    compares = args_.compares](const Datums& args, Rows& rows) -> Result<Datum> {
    ListBatch batch{.rows = rows};
    for (size_t i = 0; i < first_number; ++i) {
      const auto read = i < first_value ? Lists::Of : Lists::OfValues;
      ARROW_RETURN_NOT_OK(read(args[i], rows).Value(&batch.lists.emplace_back()));
    }
    for (size_t i = first_number; i < args.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(auto reader, ValueReader<int64_t>::Of(args[i], rows));
      batch.numbers.push_back(std::move(reader));
    }
    ARROW_RETURN_NOT_OK(Lists::ShareItems(batch.lists, rows));
    if (compares) ARROW_RETURN_NOT_OK(SortKeysOf(batch.items(), rows).Value(&batch.keys));
    return kernel(batch);
  };
  return Apply(type, std::move(operands), run, fails);
}

NodePtr ListCall::GivingLists(RowPicker pick, Fails fails) const {
  const auto kernel = [type = list_type_, pick = std::move(pick)](const ListBatch& batch) {
    return PickLists(type, batch.items(), batch.rows,
                     [&](int64_t row, Picks& picks) { return pick(batch, row, picks); });
  };
  return Giving(list_type_, kernel, fails);
}

NodePtr ListCall::GivingItems(ItemPicker pick) const {
  const auto kernel = [pick = std::move(pick)](const ListBatch& batch) {
    return PickItems(batch.items(), batch.rows, [&](int64_t row) { return pick(batch, row); });
  };
  const arrow::Field& item = *list_type_->field(0);
  return AsDeclaredBy(item, Giving(item.type(), kernel));
}

Result<NodePtr> EditLists(const ListArguments& args, ListCall::RowPicker pick, Fails fails) {
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind(args));
  return call.GivingLists(std::move(pick), fails);
}

}  // namespace pennon::sql
