// Functions of maps. A map is stored as a list of entries, which are structs of a key and a value.
#include <algorithm>
#include <array>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"
#include "sql/nested/fields.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

constexpr int kKeys = 0;
constexpr int kValues = 1;

Result<NodePtr> MapArg(const NodePtr& arg) {
  const NodePtr plain = Plain(arg);
  return Is(plain, kMap) ? plain : Result<NodePtr>(WrongArgument("a map", arg));
}

/// The list of a map's keys or of its values.
template <int kSide>
Result<NodePtr> MapSide(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr map, MapArg(args[0]));
  const TypePtr type = ListTypeFor(ValueTypeOf(*ItemField(map).type()->field(kSide)));
  return Apply(type, {map}, [type](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Lists maps, Lists::Of(values[0], rows));
    const auto& entries = static_cast<const arrow::StructArray&>(*maps.items());
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr side, PlainValues(entries.field(kSide), rows));
    return MakeListsLike(type, side, rows, maps);
  });
}

Result<NodePtr> MapEntries(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr map, MapArg(args[0]));
  return Reinterpret(map, arrow::list(map->type->field(0)->WithName("item")));
}

/// As in Lance, the result is a list of one value, which is null if the map lacks the key.
Result<NodePtr> MapExtract(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr map, MapArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr value, MapValue(map, args[1]));
  return BindCall("make_array", {value});
}

/// Checks the keys of one map. `sorted` is scratch space.
Status CheckKeys(const Lists& keys, const SortKeys& order, int64_t row,
                 std::vector<std::string_view>& sorted) {
  sorted.clear();
  for (int64_t i = keys.begin(row); i < keys.end(row); ++i) {
    if (keys.items()->IsNull(i)) return Status::Invalid("a map cannot have a null key");
    sorted.push_back(order->GetView(i));
  }
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) == sorted.end()) return Status::OK();
  return Status::Invalid("a map cannot have the same key twice");
}

/// The arguments are the lists of keys and the lists of values.
Result<Datum> PairUp(const TypePtr& type, const Datums& args, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Lists keys, Lists::Of(args[kKeys], rows));
  ARROW_ASSIGN_OR_RAISE(const Lists values, Lists::Of(args[kValues], rows));
  ARROW_ASSIGN_OR_RAISE(const SortKeys order, SortKeysOf(keys.items(), rows));
  const auto size_of = [&](int64_t row) {
    return keys.IsValid(row) && values.IsValid(row) ? std::optional(keys.size(row)) : std::nullopt;
  };
  Picks key_picks(rows);
  Picks value_picks(rows);
  std::vector<std::string_view> sorted;
  for (int64_t row = 0; row < rows.length(); ++row) {
    if (!size_of(row)) continue;
    if (keys.size(row) != values.size(row)) {
      return Status::Invalid("there are ", keys.size(row), " keys, but ", values.size(row),
                             " values");
    }
    ARROW_RETURN_NOT_OK(CheckKeys(keys, order, row, sorted));
    key_picks.AddRun(keys.begin(row), keys.end(row));
    value_picks.AddRun(values.begin(row), values.end(row));
  }
  arrow::ArrayVector sides(2);
  ARROW_ASSIGN_OR_RAISE(sides[kKeys], key_picks.From(keys.items(), rows));
  ARROW_ASSIGN_OR_RAISE(sides[kValues], value_picks.From(values.items(), rows));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr entries,
                        arrow::StructArray::Make(sides, type->field(0)->type()->fields()));
  return MakeLists(type, entries, rows, size_of);
}

Result<NodePtr> MapOfLists(const NodePtr& keys, const NodePtr& values) {
  ARROW_RETURN_NOT_OK(CheckOrdered(ItemField(keys).type()));
  const TypePtr type = std::make_shared<arrow::MapType>(
      ItemField(keys).type(), ItemField(values).WithName("value")->WithNullable(true));
  return Apply(
      type, {keys, values},
      [type](const Datums& args, Rows& rows) { return PairUp(type, args, rows); },
      Fails::kSometimes);
}

Result<NodePtr> MapOfPairs(const Nodes& args) {
  if (args.size() % 2 != 0) return Status::Invalid("expected a key and a value for each entry");
  std::array<Nodes, 2> sides;
  for (size_t i = 0; i < args.size(); ++i) sides[i % 2].push_back(args[i]);
  ARROW_ASSIGN_OR_RAISE(const NodePtr keys, BindCall("make_array", sides[kKeys]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr values, BindCall("make_array", sides[kValues]));
  return MapOfLists(keys, values);
}

/// Takes a list of keys and a list of values, or else keys and values in turn.
Result<NodePtr> MapOfAny(const Nodes& args) {
  const bool lists =
      args.size() == 2 && ListDepth(args[0]->type) > 0 && ListDepth(args[1]->type) > 0;
  return lists ? MapOfLists(Plain(args[0]), Plain(args[1])) : MapOfPairs(args);
}

constexpr auto kMapFunctions = std::to_array<Function>({
    {"map", 2, kAnyNumber, MapOfAny},
    {"make_map", 2, kAnyNumber, MapOfPairs},
    {"map_keys", 1, 1, MapSide<kKeys>},
    {"map_values", 1, 1, MapSide<kValues>},
    {"map_entries", 1, 1, MapEntries},
    {"map_extract element_at", 2, 2, MapExtract},
});

}  // namespace

Result<NodePtr> MapValue(const NodePtr& map, const NodePtr& key) {
  const NodePtr shared = Shared(map);
  ARROW_ASSIGN_OR_RAISE(const NodePtr keys, MapSide<kKeys>({shared}));
  ARROW_ASSIGN_OR_RAISE(const NodePtr values, MapSide<kValues>({shared}));
  ARROW_ASSIGN_OR_RAISE(const NodePtr position, BindCall("array_position", {keys, key}));
  return BindCall("array_element", {values, Reinterpret(position, arrow::int64())});
}

std::span<const Function> MapFunctions() { return kMapFunctions; }

}  // namespace pennon::sql
