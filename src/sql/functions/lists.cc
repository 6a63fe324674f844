// Functions of lists, large lists and fixed-size lists. Positions start at 1.
#include <algorithm>
#include <array>

#include "sql/eval/cast.h"
#include "sql/eval/compare.h"
#include "sql/eval/logic.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

Result<NodePtr> ListArg(const NodePtr& arg) {
  const NodePtr plain = Plain(arg);
  if (Is(plain, kNull)) return NullOf(arrow::list(arrow::null()));
  return Is(plain, kList) ? plain : Result<NodePtr>(WrongArgument("a list", arg));
}

const TypePtr& ItemType(const NodePtr& list) { return list->type->field(0)->type(); }

/// The items of the lists that are not null, one list after another, and the size of each list.
struct Flattened {
  ArrayPtr items;
  Datum sizes;
};

Result<Datum> Sizes(const Datum& lists, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum sizes, Call("list_value_length", {lists}, rows));
  return arrow::compute::Cast(sizes, arrow::compute::CastOptions::Safe(arrow::int64()),
                              rows.context());
}

Result<Flattened> Flatten(const Datum& value, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr lists, rows.ToArray(value));
  ARROW_ASSIGN_OR_RAISE(const Datum items, Call("list_flatten", {lists}, rows));
  ARROW_ASSIGN_OR_RAISE(Datum sizes, Sizes(lists, rows));
  return Flattened{items.make_array(), std::move(sizes)};
}

/// A negative position counts from the end. One outside the list gives null.
Result<Datum> ElementAt(const Datums& args, Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Flattened lists, Flatten(args[0], rows));
  ARROW_ASSIGN_OR_RAISE(const auto sizes, ValueReader<int64_t>::Of(lists.sizes, rows));
  ARROW_ASSIGN_OR_RAISE(const auto positions, ValueReader<int64_t>::Of(args[1], rows));
  ValueWriter<int64_t> indices(arrow::int64(), rows);
  ARROW_RETURN_NOT_OK(indices.Start());
  for (int64_t row = 0, first = 0; row < rows.length(); ++row) {
    const int64_t size = sizes.IsValid(row) ? sizes[row] : 0;
    const int64_t position = positions.IsValid(row) ? positions[row] : 0;
    const int64_t index = position < 0 ? size + position : position - 1;
    const bool inside = index >= 0 && index < size;
    ARROW_RETURN_NOT_OK(indices.Append(inside ? std::optional(first + index) : std::nullopt));
    first += size;
  }
  ARROW_ASSIGN_OR_RAISE(const Datum chosen, indices.Finish());
  return Call("take", {lists.items, chosen}, rows);
}

Result<NodePtr> Element(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr position, WholeArg(args[1]));
  return Apply(ItemType(list), {list, position}, ElementAt);
}

Result<NodePtr> ListLength(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  return Apply(arrow::uint64(), {list}, [](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Datum sizes, Sizes(values[0], rows));
    return Retyped(sizes, arrow::uint64());
  });
}

Result<NodePtr> IsEmpty(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr length, ListLength(args));
  return Compare(Comparison::kEqual, length, Constant(arrow::MakeScalar(uint64_t{0})));
}

/// Repeats the value of each row for every item of its list.
Result<Datum> PerItem(const Datum& values, const Flattened& lists, const Rows& rows) {
  if (values.is_scalar()) return values;
  arrow::Int64Builder owners(rows.pool());
  ARROW_RETURN_NOT_OK(owners.Reserve(lists.items->length()));
  const arrow::Int64Array sizes(lists.sizes.array());
  for (int64_t row = 0; row < rows.length(); ++row) {
    for (int64_t i = sizes[row].value_or(0); i > 0; --i) owners.UnsafeAppend(row);
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr indices, owners.Finish());
  return Call("take", {values, indices}, rows);
}

/// Whether `test` is true for some item of each list. It reads the item from `inputs[0]`, and the
/// operands after the list from the other inputs.
NodePtr AnyItem(const Nodes& operands, const Nodes& inputs, const NodePtr& test) {
  const auto kernel = [inputs, test](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Flattened lists, Flatten(args[0], rows));
    Rows items(lists.items->length(), rows.context());
    items.Remember(*inputs[0], lists.items);
    for (size_t i = 1; i < inputs.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(Datum values, PerItem(args[i], lists, rows));
      items.Remember(*inputs[i], std::move(values));
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr results, items.Evaluate(*test));
    const auto& flags = static_cast<const arrow::BooleanArray&>(*results);
    int64_t next = 0;
    return MapRows<bool, int64_t>(arrow::boolean(), {lists.sizes}, rows, [&](int64_t size) {
      bool found = false;
      for (const int64_t end = next + size; next < end; ++next) found |= flags[next] == true;
      return found;
    });
  };
  return Apply(arrow::boolean(), operands, kernel,
               test->can_fail ? Fails::kSometimes : Fails::kNever);
}

Result<NodePtr> Has(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  const NodePtr wanted = Shared(args[1]);
  const NodePtr item = Input(ItemType(list));
  const NodePtr other = Input(wanted->type);
  ARROW_ASSIGN_OR_RAISE(const NodePtr test,
                        Compare(Comparison::kEqual, item, wanted->constant ? wanted : other));
  return Case({IsNull(wanted)},
              {NullOf(arrow::boolean()), AnyItem({list, wanted}, {item, other}, test)});
}

/// Whether a list holds one of `constants`. As in Lance, a NULL among them finds a null item.
Result<NodePtr> HasOneOf(const NodePtr& list, const Nodes& constants) {
  const NodePtr item = Input(ItemType(list));
  ARROW_ASSIGN_OR_RAISE(NodePtr test, InList(item, constants));
  if (std::ranges::any_of(constants, [](const NodePtr& c) { return !c->constant->is_valid; })) {
    test = Or({test, IsNull(item)});
  }
  return AnyItem({list}, {item}, test);
}

template <bool kAll>
Result<NodePtr> HasSeveral(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]).Map(Shared));
  ARROW_ASSIGN_OR_RAISE(const NodePtr wanted, ListArg(args[1]));
  if (!wanted->constant) return Status::NotImplemented("the second list must be a constant");
  if (!wanted->constant->is_valid) return NullOf(arrow::boolean());
  const ArrayPtr& values = static_cast<const arrow::BaseListScalar&>(*wanted->constant).value;
  Nodes constants;
  for (int64_t i = 0; i < values->length(); ++i) {
    ARROW_RETURN_NOT_OK(values->GetScalar(i).Map(Constant).Value(&constants.emplace_back()));
  }
  if (!kAll) return HasOneOf(list, constants);
  Nodes terms;
  for (const NodePtr& constant : constants) {
    ARROW_RETURN_NOT_OK(HasOneOf(list, {constant}).Value(&terms.emplace_back()));
  }
  return Case({IsNull(list)}, {NullOf(arrow::boolean()), And(std::move(terms))});
}

Result<NodePtr> MakeList(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const Nodes items,
                        args.empty() ? Nodes{NullOf(arrow::null())} : Unify(args));
  for (const NodePtr& item : items) {
    ARROW_RETURN_NOT_OK(item->certain_failure);
    if (!item->constant) return Status::NotImplemented("the items of a list must be constants");
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, ArrayOfConstants(items));
  return Constant(std::make_shared<arrow::ListScalar>(values->Slice(0, std::ssize(args))));
}

constexpr auto kListFunctions = std::to_array<Function>({
    {"array_element", 2, 2, Element},
    {"array_length", 1, 1, ListLength},
    {"empty array_empty", 1, 1, IsEmpty},
    {"array_has array_contains", 2, 2, Has},
    {"array_has_any", 2, 2, HasSeveral<false>},
    {"array_has_all", 2, 2, HasSeveral<true>},
    {"make_array", 0, kAnyNumber, MakeList},
});

}  // namespace

std::span<const Function> ListFunctions() { return kListFunctions; }

}  // namespace pennon::sql
