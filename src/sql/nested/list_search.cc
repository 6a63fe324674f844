// Finds values in lists, and treats lists as sets. But for `array_has`, null equals null.
#include <algorithm>
#include <array>

#include "sql/eval/compare.h"
#include "sql/eval/logic.h"
#include "sql/functions/registry.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

/// Whether `test` is true for some item of each list. It reads the item from `inputs[0]`, and the
/// operands after the list from the other inputs.
NodePtr AnyItem(const Nodes& operands, const Nodes& inputs, const NodePtr& test) {
  const auto kernel = [inputs, test](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, rows.ToArray(args[0]));
    ARROW_ASSIGN_OR_RAISE(const Lists lists, Lists::Of(array, rows));
    Rows items(lists.items()->length(), rows.context());
    items.Remember(*inputs[0], lists.items());
    for (size_t i = 1; i < inputs.size(); ++i) {
      Datum values = args[i];
      if (values.is_array()) {
        ARROW_ASSIGN_OR_RAISE(const ArrayPtr owners, lists.Owners(rows));
        ARROW_ASSIGN_OR_RAISE(values, Call("take", {values, owners}, rows));
      }
      items.Remember(*inputs[i], std::move(values));
    }
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr results, items.Evaluate(*test));
    const auto& flags = static_cast<const arrow::BooleanArray&>(*results);
    return ForEachRow<bool>(arrow::boolean(), rows, [&](int64_t row) {
      bool found = false;
      for (int64_t i = lists.begin(row); i < lists.end(row); ++i) found |= flags[i] == true;
      return lists.IsValid(row) ? std::optional(found) : std::nullopt;
    });
  };
  return Apply(arrow::boolean(), operands, kernel,
               test->can_fail ? Fails::kSometimes : Fails::kNever);
}

Result<NodePtr> Has(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]));
  const NodePtr wanted = Shared(args[1]);
  const NodePtr item = Input(ItemField(list).type());
  const NodePtr other = Input(wanted->type);
  ARROW_ASSIGN_OR_RAISE(const NodePtr test,
                        Compare(Comparison::kEqual, item, wanted->constant ? wanted : other));
  return Case({IsNull(wanted)},
              {NullOf(arrow::boolean()), AnyItem({list, wanted}, {item, other}, test)});
}

/// Whether a list holds one of `constants`.
Result<NodePtr> HasOneOf(const NodePtr& list, const Nodes& constants) {
  const NodePtr item = Input(ItemField(list).type());
  ARROW_ASSIGN_OR_RAISE(NodePtr test, InList(item, constants));
  if (std::ranges::any_of(constants, [](const NodePtr& c) { return !c->constant->is_valid; })) {
    test = Or({test, IsNull(item)});
  }
  return AnyItem({list}, {item}, test);
}

/// The items of one list, in the order of their keys. Equal ones keep the order of the list.
class ItemSet {
 public:
  void Assign(const ListBatch& batch, const Lists& lists, int64_t row) {
    members_.clear();
    for (int64_t i = lists.begin(row); i < lists.end(row); ++i) {
      members_.emplace_back(batch.Key(i), i);
    }
    std::ranges::sort(members_);
  }

  /// The first item that has `key`.
  std::optional<int64_t> Find(std::string_view key) const {
    const auto found = std::ranges::lower_bound(members_, key, {}, &Member::first);
    return found != members_.end() && found->first == key ? std::optional(found->second)
                                                          : std::nullopt;
  }

 private:
  using Member = std::pair<std::string_view, int64_t>;

  std::vector<Member> members_;
};

bool AllValid(const ListBatch& batch, int64_t row) {
  return std::ranges::all_of(batch.lists, [row](const Lists& lists) { return lists.IsValid(row); });
}

Result<NodePtr> HasItemsOf(const Nodes& args, bool all) {
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind({.lists = args, .compares = true}));
  return call.Giving(arrow::boolean(), [all](const ListBatch& batch) {
    ItemSet held;
    return ForEachRow<bool>(arrow::boolean(), batch.rows, [&](int64_t row) -> std::optional<bool> {
      if (!AllValid(batch, row)) return std::nullopt;
      held.Assign(batch, batch.lists[0], row);
      for (int64_t i = batch.lists[1].begin(row); i < batch.lists[1].end(row); ++i) {
        if (held.Find(batch.Key(i)).has_value() != all) return !all;
      }
      return all;
    });
  });
}

/// Constants are compared as in `IN`, which is quicker, and gives a string the type of the items.
template <bool kAll>
Result<NodePtr> HasSeveral(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr wanted, ListArg(args[1]));
  if (!wanted->constant) return HasItemsOf(args, kAll);
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(args[0]).Map(Shared));
  if (!wanted->constant->is_valid) return NullOf(arrow::boolean());
  const ArrayPtr& values = static_cast<const arrow::BaseListScalar&>(*wanted->constant).value;
  constexpr int64_t kMostConstants = 1 << 16;
  if (values->length() > kMostConstants) return HasItemsOf(args, kAll);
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

/// The position of the first equal item from a given one on.
Result<NodePtr> FirstPosition(const Nodes& args) {
  const NodePtr start = args.size() == 3 ? args[2] : WholeConstant(1);
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind({{args[0]}, {args[1]}, {start}, true}));
  const auto kernel = [](const ListBatch& batch) {
    const Lists& lists = batch.lists[0];
    const auto find = [&](int64_t row) -> Result<std::optional<uint64_t>> {
      const std::optional<int64_t> first = batch.Number(0, row);
      if (first && *first < 1) return Status::Invalid("the items of a list are counted from 1");
      const std::string_view wanted = batch.Key(batch.lists[1].begin(row));
      for (int64_t i = first.value_or(INT64_MAX); i <= lists.size(row); ++i) {
        if (batch.Key(lists.begin(row) + i - 1) == wanted) return std::optional<uint64_t>(i);
      }
      return std::nullopt;
    };
    return ForEachRow<uint64_t>(arrow::uint64(), batch.rows, find);
  };
  return call.Giving(arrow::uint64(), kernel, args.size() == 3 ? Fails::kSometimes : Fails::kNever);
}

Result<NodePtr> AllPositions(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const ListCall call, ListCall::Bind({{args[0]}, {args[1]}, {}, true}));
  const TypePtr type = arrow::list(arrow::uint64());
  return call.Giving(type, [type](const ListBatch& batch) -> Result<Datum> {
    const Lists& lists = batch.lists[0];
    int64_t longest = 0;
    for (int64_t row = 0; row < batch.rows.length(); ++row) {
      longest = std::max(longest, lists.size(row));
    }
    ARROW_ASSIGN_OR_RAISE(const Datum positions,
                          ForEachRow<uint64_t>(arrow::uint64(), Rows(longest, batch.rows.context()),
                                               [](uint64_t index) { return index + 1; }));
    return PickLists(type, positions.make_array(), batch.rows, [&](int64_t row, Picks& picks) {
      const std::string_view wanted = batch.Key(batch.lists[1].begin(row));
      for (int64_t i = 0; i < lists.size(row); ++i) {
        if (batch.Key(lists.begin(row) + i) == wanted) picks.Add(i);
      }
      return lists.IsValid(row);
    });
  });
}

enum class SetOperation : uint8_t { kUnion, kIntersection, kDifference };

/// Each distinct item comes once, at the place where it first stood.
template <SetOperation kOperation>
Result<NodePtr> CombineSets(const Nodes& args) {
  const auto combine = [](const ListBatch& batch, int64_t row, Picks& picks) {
    if (!AllValid(batch, row)) return false;
    const Lists* first = &batch.lists.front();
    const Lists* second = &batch.lists.back();
    // As in Lance, an intersection has the order of the longer list.
    if (kOperation == SetOperation::kIntersection && second->size(row) > first->size(row)) {
      std::swap(first, second);
    }
    ItemSet own;
    ItemSet other;
    own.Assign(batch, *first, row);
    if (second != first) other.Assign(batch, *second, row);
    for (int64_t i = first->begin(row); i < first->end(row); ++i) {
      const bool shared = other.Find(batch.Key(i)).has_value();
      const bool wanted = kOperation == SetOperation::kUnion ||
                          shared == (kOperation == SetOperation::kIntersection);
      if (wanted && own.Find(batch.Key(i)) == i) picks.Add(i);
    }
    if (kOperation != SetOperation::kUnion) return true;
    for (int64_t i = second->begin(row); i < second->end(row); ++i) {
      if (other.Find(batch.Key(i)) == i && !own.Find(batch.Key(i))) picks.Add(i);
    }
    return true;
  };
  return EditLists({.lists = args, .compares = true}, combine);
}

constexpr auto kListSearchFunctions = std::to_array<Function>({
    {"array_has array_contains", 2, 2, Has},
    {"array_has_any arrays_overlap", 2, 2, HasSeveral<false>},
    {"array_has_all @>", 2, 2, HasSeveral<true>},
    {"<@", 2, 2, [](const Nodes& args) { return HasSeveral<true>({args[1], args[0]}); }},
    {"array_position array_indexof", 2, 3, FirstPosition},
    {"array_positions", 2, 2, AllPositions},
    {"array_distinct", 1, 1, CombineSets<SetOperation::kUnion>},
    {"array_union", 2, 2, CombineSets<SetOperation::kUnion>},
    {"array_intersect", 2, 2, CombineSets<SetOperation::kIntersection>},
    {"array_except", 2, 2, CombineSets<SetOperation::kDifference>},
});

}  // namespace

std::span<const Function> ListSearchFunctions() { return kListSearchFunctions; }

}  // namespace pennon::sql
