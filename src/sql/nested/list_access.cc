// The sizes of lists, and single items of them. Positions start at 1.
#include <array>

#include "sql/eval/cast.h"
#include "sql/eval/compare.h"
#include "sql/eval/logic.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

/// A negative position counts from the end. One outside the list gives null.
Result<Datum> ElementAt(const Datums& args, Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(args[0], rows));
  ARROW_ASSIGN_OR_RAISE(const auto positions, ValueReader<int64_t>::Of(args[1], rows));
  return PickItems(lists.items(), rows, [&](int64_t row) {
    const int64_t position = positions.IsValid(row) ? positions[row] : 0;
    const int64_t index = position < 0 ? lists.size(row) + position : position - 1;
    const bool inside = index >= 0 && index < lists.size(row);
    return inside ? std::optional(lists.begin(row) + index) : std::nullopt;
  });
}

Result<NodePtr> Element(const Nodes& args) {
  if (Is(*PlainType(args[0]->type), kMap)) return BindCall("get_field", args);
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr position, WholeArg(args[1]));
  return AsDeclaredBy(ItemField(list), Apply(ItemField(list).type(), {list, position}, ElementAt));
}

Result<NodePtr> SizeOfList(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(arg));
  return Apply(arrow::uint64(), {list}, [](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Datum sizes, Call("list_value_length", values, rows));
    return arrow::compute::Cast(sizes, arrow::compute::CastOptions::Safe(arrow::uint64()),
                                rows.context());
  });
}

/// The length of a further dimension is that of the first list in it.
Result<NodePtr> ListLength(const Nodes& args) {
  if (args.size() == 1) return SizeOfList(args[0]);
  ARROW_ASSIGN_OR_RAISE(NodePtr list, ShallowListArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr given, WholeArg(args[1]));
  if (!given->constant) return Status::NotImplemented("the dimension must be a constant");
  const auto& dimension = static_cast<const arrow::Int64Scalar&>(*given->constant);
  if (!dimension.is_valid || dimension.value < 1 || dimension.value > ListDepth(list->type)) {
    return NullOf(arrow::uint64());
  }
  for (int64_t i = 1; i < dimension.value; ++i) {
    ARROW_ASSIGN_OR_RAISE(list, Element({list, WholeConstant(1)}));
  }
  return SizeOfList(list);
}

NodePtr NoItems() { return Constant(arrow::MakeScalar(uint64_t{0})); }

Result<NodePtr> IsEmpty(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr length, SizeOfList(args[0]));
  return Compare(Comparison::kEqual, length, NoItems());
}

/// The entries of a map, or the items of the innermost lists.
Result<NodePtr> Cardinality(const Nodes& args) {
  const bool map = Is(*PlainType(args[0]->type), kMap);
  ARROW_ASSIGN_OR_RAISE(NodePtr list,
                        map ? BindCall("map_entries", args) : ShallowListArg(args[0]));
  while (ListDepth(list->type) > 1) {
    ARROW_ASSIGN_OR_RAISE(list, BindCall("flatten", {list}));
  }
  return SizeOfList(list);
}

Result<NodePtr> DimensionCount(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  const auto depth = static_cast<uint64_t>(ListDepth(list->type));
  return Case({IsNull(list)}, {NullOf(arrow::uint64()), Constant(arrow::MakeScalar(depth))});
}

/// As in Lance, an empty list has no dimensions.
Result<NodePtr> Dimensions(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]).Map(Shared));
  Nodes lengths;
  for (int dimension = 1; dimension <= ListDepth(list->type); ++dimension) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr length, ListLength({list, WholeConstant(dimension)}));
    ARROW_RETURN_NOT_OK(Coalesce({length, NoItems()}).Value(&lengths.emplace_back()));
  }
  ARROW_ASSIGN_OR_RAISE(const NodePtr all, BindCall("make_array", lengths));
  ARROW_ASSIGN_OR_RAISE(const NodePtr empty, IsEmpty({list}));
  return Case({Not(empty)}, {all, NullOf(all->type)});
}

Result<NodePtr> AnyValue(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind({.lists = args}));
  return call.GivingItems([](const ListBatch& batch, int64_t row) -> std::optional<int64_t> {
    for (int64_t i = batch.lists[0].begin(row); i < batch.lists[0].end(row); ++i) {
      if (batch.items()->IsValid(i)) return i;
    }
    return std::nullopt;
  });
}

/// Null items do not take part.
template <typename Beats>
Result<NodePtr> ExtremeItem(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind({.lists = args, .compares = true}));
  return call.GivingItems([](const ListBatch& batch, int64_t row) {
    std::optional<int64_t> best;
    for (int64_t i = batch.lists[0].begin(row); i < batch.lists[0].end(row); ++i) {
      if (batch.items()->IsValid(i) && (!best || Beats()(batch.Key(i), batch.Key(*best)))) best = i;
    }
    return best;
  });
}

constexpr auto kListAccessFunctions = std::to_array<Function>({
    {"array_element array_extract", 2, 2, Element},
    {"array_length", 1, 2, ListLength},
    {"empty array_empty", 1, 1, IsEmpty},
    {"cardinality", 1, 1, Cardinality},
    {"array_ndims", 1, 1, DimensionCount},
    {"array_dims", 1, 1, Dimensions},
    {"array_any_value", 1, 1, AnyValue},
    {"array_min", 1, 1, ExtremeItem<std::less<>>},
    {"array_max", 1, 1, ExtremeItem<std::greater<>>},
});

}  // namespace

std::span<const Function> ListAccessFunctions() { return kListAccessFunctions; }

}  // namespace pennon::sql
