// Arithmetic on lists of numbers, in doubles.
#include <array>
#include <cmath>
#include <numeric>

#include "sql/eval/cast.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/nested/list_arguments.h"

namespace pennon::sql {
namespace {

using Vector = std::span<const double>;
using MaybeNumber = std::optional<double>;

Result<NodePtr> VectorArg(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, ListArg(arg));
  if (!Is(*PlainType(ItemField(list).type()), kNumber | kNull)) {
    return WrongArgument("a list of numbers", arg);
  }
  return Cast(list, ListTypeFor(arrow::float64(), {list}));
}

/// The result of `VectorArg` for one batch.
class Vectors {
 public:
  static Result<Vectors> Of(const Datum& lists, const Rows& rows) {
    Vectors vectors;
    ARROW_ASSIGN_OR_RAISE(vectors.lists_, Lists::Of(lists, rows));
    vectors.items_ = std::static_pointer_cast<arrow::DoubleArray>(vectors.lists_.items());
    return vectors;
  }

  bool IsValid(int64_t row) const { return lists_.IsValid(row); }
  int64_t size(int64_t row) const { return lists_.size(row); }
  MaybeNumber Item(int64_t row, int64_t i) const { return (*items_)[lists_.begin(row) + i]; }

  /// Nothing if the list or one of its items is null.
  std::optional<Vector> Whole(int64_t row) const {
    if (!IsValid(row)) return std::nullopt;
    for (int64_t i = 0; items_->null_count() > 0 && i < size(row); ++i) {
      if (!Item(row, i)) return std::nullopt;
    }
    return size(row) == 0 ? Vector() : Vector(items_->raw_values() + lists_.begin(row), size(row));
  }

 private:
  Lists lists_;
  std::shared_ptr<arrow::DoubleArray> items_;
};

Status CheckSameSize(const Vectors& a, const Vectors& b, int64_t row) {
  if (!a.IsValid(row) || !b.IsValid(row) || a.size(row) == b.size(row)) return Status::OK();
  return Status::Invalid("the lists must be of one length, but have ", a.size(row), " and ",
                         b.size(row), " items");
}

MaybeNumber InnerProduct(Vector a, Vector b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double Norm(Vector vector) { return std::sqrt(*InnerProduct(vector, vector)); }

MaybeNumber EuclideanDistance(Vector a, Vector b) {
  return std::sqrt(std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                                      [](double x, double y) { return (x - y) * (x - y); }));
}

MaybeNumber CosineDistance(Vector a, Vector b) {
  const double first = Norm(a);
  const double second = Norm(b);
  if (first == 0 || second == 0) return std::nullopt;
  return 1 - *InnerProduct(a, b) / (first * second);
}

template <MaybeNumber (*kMeasure)(Vector, Vector)>
Result<NodePtr> MeasurePair(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr left, VectorArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr right, VectorArg(args[1]));
  const auto kernel = [](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Vectors a, Vectors::Of(values[0], rows));
    ARROW_ASSIGN_OR_RAISE(const Vectors b, Vectors::Of(values[1], rows));
    return ForEachRow<double>(arrow::float64(), rows, [&](int64_t row) -> Result<MaybeNumber> {
      ARROW_RETURN_NOT_OK(CheckSameSize(a, b, row));
      const auto x = a.Whole(row);
      const auto y = b.Whole(row);
      return x && y ? kMeasure(*x, *y) : std::nullopt;
    });
  };
  return Apply(arrow::float64(), {left, right}, kernel, Fails::kSometimes);
}

/// Combines the items that are not null. Without any, the result is null.
template <typename Combine, bool kMean = false>
Result<NodePtr> ReduceItems(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, VectorArg(args[0]));
  return Apply(arrow::float64(), {list}, [](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Vectors vectors, Vectors::Of(values[0], rows));
    return ForEachRow<double>(arrow::float64(), rows, [&](int64_t row) {
      MaybeNumber total;
      double count = 0;
      for (int64_t i = 0; i < vectors.size(row); ++i) {
        const MaybeNumber item = vectors.Item(row, i);
        if (!item) continue;
        total = total ? Combine()(*total, *item) : *item;
        ++count;
      }
      return kMean && total ? *total / count : total;
    });
  });
}

/// Lists of doubles. `write` appends a row's items, or none and returns false for a null list.
Result<Datum> WriteVectors(
    const TypePtr& type, const Rows& rows,
    const std::function<Result<bool>(int64_t row, arrow::DoubleBuilder&)>& write) {
  arrow::DoubleBuilder numbers(rows.pool());
  const auto count = [&](int64_t row) -> Result<std::optional<int64_t>> {
    const int64_t before = numbers.length();
    ARROW_ASSIGN_OR_RAISE(const bool valid, write(row, numbers));
    return valid ? std::optional(numbers.length() - before) : std::nullopt;
  };
  ARROW_ASSIGN_OR_RAISE(const Datum counted, ForEachRow<int64_t>(arrow::int64(), rows, count));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr items, numbers.Finish());
  const arrow::Int64Array sizes(counted.array());
  return MakeLists(type, items, rows, [&](int64_t row) { return sizes[row]; });
}

template <typename Combine>
Result<NodePtr> CombineVectors(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr left, VectorArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr right, VectorArg(args[1]));
  const TypePtr type = ListTypeFor(arrow::float64(), {left, right});
  const auto kernel = [type](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Vectors a, Vectors::Of(values[0], rows));
    ARROW_ASSIGN_OR_RAISE(const Vectors b, Vectors::Of(values[1], rows));
    return WriteVectors(type, rows, [&](int64_t row, arrow::DoubleBuilder& out) -> Result<bool> {
      ARROW_RETURN_NOT_OK(CheckSameSize(a, b, row));
      if (!a.IsValid(row) || !b.IsValid(row)) return false;
      for (int64_t i = 0; i < a.size(row); ++i) {
        const MaybeNumber x = a.Item(row, i);
        const MaybeNumber y = b.Item(row, i);
        ARROW_RETURN_NOT_OK(x && y ? out.Append(Combine()(*x, *y)) : out.AppendNull());
      }
      return true;
    });
  };
  return Apply(type, {left, right}, kernel, Fails::kSometimes);
}

Result<NodePtr> ScaleVector(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, VectorArg(args[0]));
  if (!Is(*PlainType(args[1]->type), kNumber | kNull)) return WrongArgument("a number", args[1]);
  ARROW_ASSIGN_OR_RAISE(const NodePtr factor, Cast(args[1], arrow::float64()));
  const auto kernel = [type = list->type](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Vectors vectors, Vectors::Of(values[0], rows));
    ARROW_ASSIGN_OR_RAISE(const auto factors, ValueReader<double>::Of(values[1], rows));
    return WriteVectors(type, rows, [&](int64_t row, arrow::DoubleBuilder& out) -> Result<bool> {
      if (!vectors.IsValid(row) || !factors.IsValid(row)) return false;
      for (int64_t i = 0; i < vectors.size(row); ++i) {
        const MaybeNumber item = vectors.Item(row, i);
        ARROW_RETURN_NOT_OK(item ? out.Append(*item * factors[row]) : out.AppendNull());
      }
      return true;
    });
  };
  return Apply(list->type, {list, factor}, kernel);
}

/// A vector of zeros has no direction, and gives null.
Result<NodePtr> NormalizeVector(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr list, VectorArg(args[0]));
  const auto kernel = [type = list->type](const Datums& values, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const Vectors vectors, Vectors::Of(values[0], rows));
    return WriteVectors(type, rows, [&](int64_t row, arrow::DoubleBuilder& out) -> Result<bool> {
      const std::optional<Vector> vector = vectors.Whole(row);
      const double norm = vector ? Norm(*vector) : 0;
      if (norm == 0) return vector && vector->empty();
      for (const double item : *vector) ARROW_RETURN_NOT_OK(out.Append(item / norm));
      return true;
    });
  };
  return Apply(list->type, {list}, kernel);
}

constexpr auto kVectorFunctions = std::to_array<Function>({
    {"array_distance", 2, 2, MeasurePair<EuclideanDistance>},
    {"cosine_distance", 2, 2, MeasurePair<CosineDistance>},
    {"inner_product dot_product", 2, 2, MeasurePair<InnerProduct>},
    {"array_sum", 1, 1, ReduceItems<std::plus<>>},
    {"array_avg", 1, 1, ReduceItems<std::plus<>, true>},
    {"array_product", 1, 1, ReduceItems<std::multiplies<>>},
    {"array_add", 2, 2, CombineVectors<std::plus<>>},
    {"array_subtract", 2, 2, CombineVectors<std::minus<>>},
    {"array_scale", 2, 2, ScaleVector},
    {"array_normalize", 1, 1, NormalizeVector},
});

}  // namespace

std::span<const Function> VectorFunctions() { return kVectorFunctions; }

}  // namespace pennon::sql
