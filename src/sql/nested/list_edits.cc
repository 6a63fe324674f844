// Functions that give a list with some of its items moved, changed or left out.
#include <algorithm>
#include <array>
#include <numeric>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

/// Both ends belong to the slice, and a negative one counts from the end of the list.
Result<bool> PickSlice(const ListBatch& batch, int64_t row, Picks& picks) {
  const Lists& lists = batch.lists[0];
  const auto from = batch.Number(0, row);
  const auto to = batch.Number(1, row);
  const auto stride = batch.Number(2, row);
  if (!lists.IsValid(row) || !from || !to || !stride) return false;
  if (*stride == 0) return Status::Invalid("the stride of a slice cannot be 0");
  const int64_t size = lists.size(row);
  const int64_t first = std::max<int64_t>(*from < 0 ? size + *from : *from - 1, 0);
  const int64_t last = std::min(*to < 0 ? size + *to : *to - 1, size - 1);
  if (first >= size || last < 0) return true;
  const int64_t step = std::clamp(*stride, -size, size);
  for (int64_t i = first; step > 0 ? i <= last : i >= last; i += step) {
    picks.Add(lists.begin(row) + i);
  }
  return true;
}

Result<NodePtr> SliceList(const Nodes& args) {
  const bool strided = args.size() == 4;
  return EditLists({{args[0]}, {}, {args[1], args[2], strided ? args[3] : WholeConstant(1)}},
                   PickSlice, strided ? Fails::kSometimes : Fails::kNever);
}

template <int kFirst, int kLast>
Result<NodePtr> FixedSlice(const Nodes& args) {
  return SliceList({args[0], WholeConstant(kFirst), WholeConstant(kLast)});
}

Result<NodePtr> ReverseList(const Nodes& args) {
  return SliceList({args[0], WholeConstant(-1), WholeConstant(1), WholeConstant(-1)});
}

Result<NodePtr> WithoutNulls(const Nodes& args) {
  return EditLists({.lists = args}, [](const ListBatch& batch, int64_t row, Picks& picks) {
    for (int64_t i = batch.lists[0].begin(row); i < batch.lists[0].end(row); ++i) {
      if (batch.items()->IsValid(i)) picks.Add(i);
    }
    return batch.lists[0].IsValid(row);
  });
}

/// Whether the optional `args[index]` is `other`, and not `usual`. Nothing if it is NULL.
Result<std::optional<bool>> SortOption(const Nodes& args, size_t index, std::string_view usual,
                                       std::string_view other) {
  if (index >= args.size()) return std::optional(false);
  ARROW_ASSIGN_OR_RAISE(const auto text, ConstantText(args[index], "the order"));
  if (!text) return std::nullopt;
  const std::string word = LowerAscii(*text);
  if (word == usual || word == other) return std::optional(word == other);
  return Status::Invalid("expected '", usual, "' or '", other, "', found ", Quoted(*text));
}

Result<NodePtr> SortList(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto descending, SortOption(args, 1, "asc", "desc"));
  ARROW_ASSIGN_OR_RAISE(const auto nulls_last, SortOption(args, 2, "nulls first", "nulls last"));
  const auto sort = [=](const ListBatch& batch, int64_t row, Picks& picks) {
    const Lists& lists = batch.lists[0];
    if (!lists.IsValid(row) || !descending || !nulls_last) return false;
    std::vector<int64_t> order(lists.size(row));
    std::iota(order.begin(), order.end(), lists.begin(row));
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      const bool a_valid = batch.items()->IsValid(a);
      if (a_valid != batch.items()->IsValid(b)) return a_valid == *nulls_last;
      return *descending ? batch.Key(b) < batch.Key(a) : batch.Key(a) < batch.Key(b);
    });
    for (const int64_t i : order) picks.Add(i);
    return true;
  };
  return EditLists({.lists = {args[0]}, .compares = true}, sort);
}

/// Puts `values[1]` in the place of the first `count` items that equal `values[0]`, or removes
/// them if there is no such value. As in Lance, removing null gives a null list.
Result<NodePtr> Substitute(const NodePtr& list, const Nodes& values, const NodePtr& count) {
  const auto edit = [removes = values.size() == 1](const ListBatch& batch, int64_t row,
                                                   Picks& picks) {
    const Lists& lists = batch.lists[0];
    const int64_t unwanted = batch.lists[1].begin(row);
    std::optional<int64_t> left = batch.Number(0, row);
    if (!lists.IsValid(row) || !left || (removes && batch.items()->IsNull(unwanted))) return false;
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      if (*left <= 0 || batch.Key(i) != batch.Key(unwanted)) {
        picks.Add(i);
        continue;
      }
      --*left;
      if (!removes) picks.Add(batch.lists[2].begin(row));
    }
    return true;
  };
  return EditLists({{list}, values, {count}, true}, edit);
}

template <int64_t kCount>
Result<NodePtr> SubstituteUpTo(const Nodes& args) {
  return Substitute(args[0], Nodes(args.begin() + 1, args.end()), WholeConstant(kCount));
}

/// The last argument is the count.
Result<NodePtr> SubstituteSome(const Nodes& args) {
  return Substitute(args[0], Nodes(args.begin() + 1, args.end() - 1), args.back());
}

constexpr auto kListEditFunctions = std::to_array<Function>({
    {"array_slice", 3, 4, SliceList},
    {"array_pop_front", 1, 1, FixedSlice<2, -1>},
    {"array_pop_back", 1, 1, FixedSlice<1, -2>},
    {"array_reverse", 1, 1, ReverseList},
    {"array_compact", 1, 1, WithoutNulls},
    {"array_sort", 1, 3, SortList},
    {"array_remove", 2, 2, SubstituteUpTo<1>},
    {"array_remove_all", 2, 2, SubstituteUpTo<INT64_MAX>},
    {"array_remove_n", 3, 3, SubstituteSome},
    {"array_replace", 3, 3, SubstituteUpTo<1>},
    {"array_replace_all", 3, 3, SubstituteUpTo<INT64_MAX>},
    {"array_replace_n", 4, 4, SubstituteSome},
});

}  // namespace

std::span<const Function> ListEditFunctions() { return kListEditFunctions; }

}  // namespace pennon::sql
