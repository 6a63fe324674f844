// Functions that make lists, or make them longer.
#include <algorithm>
#include <array>

#include <arrow/util/byte_size.h>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

/// Joins all lists and values. A null list counts as empty, unless there is nothing else.
bool PickAll(const ListBatch& batch, int64_t row, Picks& picks) {
  bool valid = false;
  for (const Lists& lists : batch.lists) {
    picks.AddRun(lists.begin(row), lists.end(row));
    valid = valid || lists.IsValid(row);
  }
  return valid;
}

Result<NodePtr> MakeList(const Nodes& args) {
  if (!args.empty()) return EditLists({.values = args}, PickAll);
  return Constant(std::make_shared<arrow::ListScalar>(std::make_shared<arrow::NullArray>(0)));
}

Result<NodePtr> AppendItem(const Nodes& args) { return EditLists({{args[0]}, {args[1]}}, PickAll); }

Result<NodePtr> PrependItem(const Nodes& args) {
  return EditLists({{args[1]}, {args[0]}}, [](const ListBatch& batch, int64_t row, Picks& picks) {
    picks.Add(batch.lists[1].begin(row));
    picks.AddRun(batch.lists[0].begin(row), batch.lists[0].end(row));
    return true;
  });
}

/// An argument that has one dimension less than another is one item.
Result<NodePtr> ConcatLists(const Nodes& args) {
  int depth = 0;
  for (const NodePtr& arg : args) depth = std::max(depth, ListDepth(arg->type));
  Nodes lists = args;
  for (NodePtr& list : lists) {
    const bool untyped = Is(list, kNull) || (Is(list, kList) && Is(*ItemField(list).type(), kNull));
    if (!untyped && ListDepth(list->type) < depth) {
      ARROW_ASSIGN_OR_RAISE(list, MakeList({list}));
    }
  }
  return EditLists({.lists = lists}, PickAll);
}

/// Takes away one level of lists, if there are two or more.
Result<NodePtr> FlattenLists(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr outer, ListArg(args[0]));
  if (ListDepth(outer->type) < 2) return EditLists({.lists = {outer}}, PickAll);
  const NodePtr inner = Input(PlainType(ItemField(outer).type()));
  const TypePtr type = ListTypeFor(ValueTypeOf(ItemField(inner)), {outer, inner});
  return Apply(type, {outer}, [type](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(values[0], rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr middle, PlainValues(lists.items(), rows));
    ARROW_ASSIGN_OR_RAISE(const Lists parts, Lists::Of(middle, rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, PlainValues(parts.items(), rows));
    return MakeLists(type, items, rows, [&](int64_t row) {
      const int64_t size = parts.begin(lists.end(row)) - parts.begin(lists.begin(row));
      return lists.IsValid(row) ? std::optional(size) : std::nullopt;
    });
  });
}

Status CheckMadeItems(__int128_t count) {
  if (count <= kMostMadeItems) return Status::OK();
  return Status::Invalid("the list would have more than ", kMostMadeItems, " items");
}

Status AddCopies(const ArrayPtr& items, int64_t item, int64_t count, Picks& picks) {
  constexpr int64_t kFewCopies = 100;
  ARROW_RETURN_NOT_OK(CheckMadeItems(count));
  if (count > kFewCopies &&
      arrow::util::ReferencedBufferSize(*items->Slice(item, 1)).ValueOr(0) > INT32_MAX / count) {
    return Status::Invalid("the list would exceed 2 GiB");
  }
  for (; count > 0; --count) picks.Add(item);
  return Status::OK();
}

Result<NodePtr> RepeatItem(const Nodes& args) {
  const auto repeat = [](const ListBatch& batch, int64_t row, Picks& picks) -> Result<bool> {
    const std::optional<int64_t> count = batch.Number(0, row);
    ARROW_RETURN_NOT_OK(
        AddCopies(batch.items(), batch.lists[0].begin(row), count.value_or(0), picks));
    return count.has_value();
  };
  ARROW_ASSIGN_OR_RAISE(const NodePtr list,
                        EditLists({{}, {args[0]}, {args[1]}}, repeat, Fails::kSometimes));
  // As in Lance, copies of a large list make a large list.
  return Cast(list, ListTypeFor(args[0]->type, {args[0]}));
}

Result<NodePtr> ResizeList(const Nodes& args) {
  const auto resize = [](const ListBatch& batch, int64_t row, Picks& picks) -> Result<bool> {
    const Lists& lists = batch.lists[0];
    const std::optional<int64_t> size = batch.Number(0, row);
    if (!lists.IsValid(row) || !size) return false;
    if (*size < 0) return Status::Invalid("a list cannot have ", *size, " items");
    const int64_t kept = std::min(*size, lists.size(row));
    picks.AddRun(lists.begin(row), lists.begin(row) + kept);
    ARROW_RETURN_NOT_OK(AddCopies(batch.items(), batch.lists[1].begin(row), *size - kept, picks));
    return true;
  };
  const NodePtr filler = args.size() == 3 ? args[2] : NullOf(arrow::null());
  return EditLists({{args[0]}, {filler}, {args[1]}}, resize, Fails::kSometimes);
}

/// The arguments are the start, the stop and the step.
Result<Datum> CountUp(const Datums& args, bool inclusive, const Rows& rows) {
  arrow::Int64Builder numbers(rows.pool());
  const auto add = [&](int64_t start, int64_t stop, int64_t step) -> Result<int64_t> {
    if (step == 0) return Status::Invalid("the step cannot be 0");
    const __int128_t sign = step > 0 ? 1 : -1;
    const __int128_t span = sign * (__int128_t{stop} - start) - (inclusive ? 0 : 1);
    const __int128_t count = span < 0 ? 0 : span / (sign * step) + 1;
    ARROW_RETURN_NOT_OK(CheckMadeItems(count));
    ARROW_RETURN_NOT_OK(numbers.Reserve(static_cast<int64_t>(count)));
    for (__int128_t i = 0; i < count; ++i) {
      numbers.UnsafeAppend(static_cast<int64_t>(start + i * step));
    }
    return static_cast<int64_t>(count);
  };
  ARROW_ASSIGN_OR_RAISE(const Datum counted, (MapRows<int64_t, int64_t, int64_t, int64_t>(
                                                 arrow::int64(), args, rows, add)));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, numbers.Finish());
  const arrow::Int64Array sizes(counted.array());
  return MakeLists(arrow::list(items->type()), items, rows,
                   [&](int64_t row) { return sizes[row]; });
}

template <bool kInclusive>
Result<NodePtr> Series(const Nodes& args) {
  Nodes bounds;
  if (args.size() == 1) bounds.push_back(WholeConstant(0));
  for (const NodePtr& arg : args) ARROW_RETURN_NOT_OK(WholeArg(arg).Value(&bounds.emplace_back()));
  if (bounds.size() == 2) bounds.push_back(WholeConstant(1));
  return Apply(
      arrow::list(arrow::int64()), bounds,
      [](const Datums& values, Rows& rows) { return CountUp(values, kInclusive, rows); },
      Fails::kSometimes);
}

/// Shorter lists, and null ones, are filled with nulls.
Result<Datum> ZipRows(const TypePtr& type, const Datums& args, const Rows& rows) {
  std::vector<Lists> all;
  for (const Datum& arg : args)
    ARROW_RETURN_NOT_OK(Lists::Of(arg, rows).Value(&all.emplace_back()));
  const auto longest = [&](int64_t row) {
    std::optional<int64_t> size;
    for (const Lists& lists : all) {
      if (lists.IsValid(row)) size = std::max(size.value_or(0), lists.size(row));
    }
    return size;
  };
  arrow::ArrayVector fields;
  for (const Lists& lists : all) {
    Picks picks(rows);
    for (int64_t row = 0; row < rows.length(); ++row) {
      picks.AddRun(lists.begin(row), lists.end(row));
      picks.AddNulls(longest(row).value_or(0) - lists.size(row));
    }
    ARROW_RETURN_NOT_OK(picks.From(lists.items(), rows).Value(&fields.emplace_back()));
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr structs,
                        arrow::StructArray::Make(fields, type->field(0)->type()->fields()));
  return MakeLists(type, structs, rows, longest);
}

Result<NodePtr> ZipLists(const Nodes& args) {
  Nodes lists;
  arrow::FieldVector fields;
  for (const NodePtr& arg : args) {
    ARROW_RETURN_NOT_OK(ListArg(arg).Value(&lists.emplace_back()));
    fields.push_back(
        ItemField(lists.back()).WithName(std::to_string(lists.size()))->WithNullable(true));
  }
  const TypePtr type = arrow::list(arrow::struct_(fields));
  return Apply(type, lists,
               [type](const Datums& values, Rows& rows) { return ZipRows(type, values, rows); });
}

constexpr auto kListBuildingFunctions = std::to_array<Function>({
    {"make_array make_list", 0, kAnyNumber, MakeList},
    {"array_append array_push_back", 2, 2, AppendItem},
    {"array_prepend array_push_front", 2, 2, PrependItem},
    {"array_concat array_cat", 1, kAnyNumber, ConcatLists},
    {"flatten", 1, 1, FlattenLists},
    {"array_repeat", 2, 2, RepeatItem},
    {"array_resize", 2, 3, ResizeList},
    {"range", 1, 3, Series<false>},
    {"generate_series", 1, 3, Series<true>},
    {"arrays_zip list_zip", 1, kAnyNumber, ZipLists},
});

}  // namespace

std::span<const Function> ListBuildingFunctions() { return kListBuildingFunctions; }

}  // namespace pennon::sql
