// Takes arrays of lists apart, and puts them together. A list may be large, of a fixed size, or a
// map, whose items are its entries. All that grows with the rows comes from their pool.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <arrow/array/builder_primitive.h>

#include "sql/eval/node.h"

namespace pennon::sql {

/// The most items that a function makes of a number, as `range` does, and that a fixed size counts.
inline constexpr int64_t kMostMadeItems = 1 << 24;

/// For each row, a run of `items()`. A null list has an empty one.
class Lists {
 public:
  /// The items of an array of lists follow each other. A scalar gives every row the same run.
  static Result<Lists> Of(const Datum& lists, const Rows& rows);

  /// Takes each value for a list of one item, which may be null.
  static Result<Lists> OfValues(const Datum& values, const Rows& rows);

  /// Gives them all the same `items()`, which must be of one type already.
  static Status ShareItems(std::vector<Lists>& all, const Rows& rows);

  const ArrayPtr& items() const { return items_; }
  bool IsValid(int64_t row) const { return !lists_ || lists_->IsValid(row * step_); }
  int64_t begin(int64_t row) const { return OffsetAt(row * step_); }
  int64_t end(int64_t row) const { return OffsetAt(row * step_ + 1); }
  int64_t size(int64_t row) const { return end(row) - begin(row); }

  /// For each item, its row. Only for the result of `Of` on an array.
  Result<ArrayPtr> Owners(const Rows& rows) const;

 private:
  int64_t OffsetAt(int64_t index) const {
    return base_ + (offsets_ ? offsets_->data_as<int64_t>()[index] : index);
  }

  ArrayPtr items_;
  /// Both are null if each row is one item.
  ArrayPtr lists_;
  std::shared_ptr<arrow::Buffer> offsets_;
  int64_t base_ = 0;
  int64_t step_ = 1;
};

/// Lists of `type` that hold all of `items` in order. `size_of` is called once for each row, in
/// order, and gives nothing for a null list. Of a fixed size, a null list has its items too.
Result<Datum> MakeLists(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                        const std::function<std::optional<int64_t>(int64_t row)>& size_of);

/// The same with the sizes and the nulls of `shape`.
Result<Datum> MakeListsLike(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                            const Lists& shape);

/// The positions of the items that go into a result. The first failure is kept for the end.
class Picks {
 public:
  explicit Picks(const Rows& rows) : positions_(rows.pool()) {}

  void Add(int64_t position) {
    if (status_.ok()) status_ = positions_.Append(position);
  }
  void AddNulls(int64_t count) {
    if (status_.ok()) status_ = positions_.AppendNulls(count);
  }
  void AddRun(int64_t begin, int64_t end) {
    for (int64_t position = begin; position < end; ++position) Add(position);
  }

  int64_t size() const { return positions_.length(); }
  const Status& status() const { return status_; }

  /// The picked items.
  Result<ArrayPtr> From(const ArrayPtr& items, const Rows& rows);

 private:
  arrow::Int64Builder positions_;
  Status status_;
};

/// Adds the items of a row's list. For a null list it adds none, and returns false.
using PickRow = std::function<Result<bool>(int64_t row, Picks& picks)>;

/// Lists of `type`, made of the `items` that `pick` chooses.
Result<Datum> PickLists(const TypePtr& type, const ArrayPtr& items, const Rows& rows,
                        const PickRow& pick);

/// For each row, the one of `items` whose position `pick` gives, or null.
Result<Datum> PickItems(const ArrayPtr& items, const Rows& rows,
                        const std::function<std::optional<int64_t>(int64_t row)>& pick);

}  // namespace pennon::sql
