// Checks and converts the arguments of the functions of lists.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sql/eval/node.h"
#include "sql/eval/row_wise.h"
#include "sql/nested/lists.h"
#include "sql/nested/sort_keys.h"

namespace pennon::sql {

/// A list of any kind. NULL is a null list of nulls.
Result<NodePtr> ListArg(const NodePtr& arg);

const arrow::Field& ItemField(const NodePtr& list);

/// The type of a list that a function makes of values of `item`. It is large if one of `sources`
/// is, and never has a fixed size.
TypePtr ListTypeFor(const TypePtr& item, const Nodes& sources = {});

/// The lists or lists of lists in a type, or 0 for any other.
int ListDepth(const TypePtr& type);

/// As `ListArg`, for a function that takes a step for each dimension, of which there must be few.
Result<NodePtr> ShallowListArg(const NodePtr& arg);

NodePtr WholeConstant(int64_t value);

/// One batch of the arguments of a `ListCall`.
struct ListBatch {
  /// The items of all of `lists`.
  const ArrayPtr& items() const { return lists.front().items(); }

  /// The `index`th integer argument.
  std::optional<int64_t> Number(size_t index, int64_t row) const {
    return numbers[index].IsValid(row) ? std::optional(numbers[index][row]) : std::nullopt;
  }

  std::string_view Key(int64_t item) const { return keys->GetView(item); }

  /// The list arguments, and after them each value as a list of one.
  std::vector<Lists> lists;
  std::vector<ValueReader<int64_t>> numbers;
  /// The keys of `items()`, if the call compares them.
  SortKeys keys;
  const Rows& rows;
};

/// The arguments of a function, sorted by their kinds.
struct ListArguments {
  Nodes lists;
  /// Single values, which meet the items of the lists in one type.
  Nodes values;
  Nodes numbers;
  bool compares = false;
};

/// A call whose arguments are converted, and that has yet to say what it computes.
class ListCall {
 public:
  using BatchKernel = std::function<Result<Datum>(const ListBatch&)>;
  /// As `PickRow`.
  using RowPicker = std::function<Result<bool>(const ListBatch&, int64_t row, Picks&)>;
  using ItemPicker = std::function<std::optional<int64_t>(const ListBatch&, int64_t row)>;

  static Result<ListCall> Bind(const ListArguments& args);

  NodePtr Giving(const TypePtr& type, BatchKernel kernel, Fails fails = Fails::kNever) const;

  /// Gives each row a list of the items that `pick` chooses.
  NodePtr GivingLists(RowPicker pick, Fails fails = Fails::kNever) const;

  /// Gives each row the item that `pick` chooses.
  NodePtr GivingItems(ItemPicker pick) const;

 private:
  ListArguments args_;
  TypePtr list_type_;
};

/// Binds `args`, and gives `ListCall::GivingLists`.
Result<NodePtr> EditLists(const ListArguments& args, ListCall::RowPicker pick,
                          Fails fails = Fails::kNever);

}  // namespace pennon::sql
