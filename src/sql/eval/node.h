// The bound form of an expression: a graph of typed nodes, evaluated a batch at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <arrow/compute/exec.h>
#include <arrow/compute/function_options.h>
#include <arrow/datum.h>

#include "base/error.h"

namespace pennon::sql {

using arrow::Datum;
using arrow::compute::ExecContext;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using ScalarPtr = std::shared_ptr<arrow::Scalar>;
using TypePtr = std::shared_ptr<arrow::DataType>;
using Datums = std::vector<Datum>;

class Rows;

struct Node {
  TypePtr type;
  /// Gives an array with a value for each row, or a scalar that stands for all of them.
  std::function<Result<Datum>(Rows&)> evaluate;
  /// The value, if it is the same for every row.
  ScalarPtr constant;
  /// Whether some value can make it fail. If not, it may be evaluated on rows that do not need it,
  /// or once for many equal rows. So whatever gives random values must set this too.
  bool can_fail = false;
  /// Whether it can fail on nothing but an integer overflow, which few batches have.
  bool only_overflows = false;
  /// The error that it gives for every row, as `1 / 0` does.
  Status certain_failure;
};

using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

/// The rows of one evaluation, with the values already known for them. Not thread-safe.
class Rows {
 public:
  Rows(int64_t length, ExecContext* context) : length_(length), context_(context) {}

  /// Rows that each stand for the row of `parent` at their place in `positions`.
  Rows(Rows& parent, const ArrayPtr& positions);

  int64_t length() const { return length_; }
  ExecContext* context() const { return context_; }
  arrow::MemoryPool* pool() const { return context_->memory_pool(); }

  void Remember(const Node& node, Datum value) { known_[&node] = std::move(value); }
  bool Knows(const Node& node) const;
  Result<Datum> Recall(const Node& node);

  Result<ArrayPtr> ToArray(const Datum& value) const;

  /// Evaluates `node` to an array.
  Result<ArrayPtr> Evaluate(const Node& node);

  /// Evaluates `node` so that only rows where `wanted` is true can make it fail. The result's
  /// values for the others mean nothing.
  Result<Datum> EvaluateWhere(const Node& node, const Datum& wanted);

 private:
  int64_t length_;
  ExecContext* context_;
  std::unordered_map<const Node*, Datum> known_;
  /// If set, these rows are those of `parent_` where `selection_` is true, or at its positions.
  Rows* parent_ = nullptr;
  ArrayPtr selection_;
  /// Set while `EvaluateWhere` tries a node on all rows. Its operands are then tried on all too.
  bool trying_all_ = false;
};

/// Computes a node's values from its operands'. At least one operand is an array.
using Kernel = std::function<Result<Datum>(const Datums&, Rows&)>;

/// Whether a kernel can refuse a value.
enum class Fails : uint8_t { kNever, kOnOverflow, kSometimes };

NodePtr Constant(ScalarPtr value);
NodePtr NullOf(const TypePtr& type);

/// The bytes of a string or binary that is not null.
std::string_view TextOf(const arrow::Scalar& value);

/// A node whose values the caller supplies with `Rows::Remember`.
NodePtr Input(TypePtr type);

/// Runs `kernel` on the values of `operands`; once, now, if they are all constant.
NodePtr Apply(TypePtr type, Nodes operands, Kernel kernel, Fails fails = Fails::kNever);

/// The same, for one of Arrow's compute functions.
NodePtr ApplyArrow(TypePtr type, std::string function, Nodes operands,
                   std::shared_ptr<arrow::compute::FunctionOptions> options = nullptr,
                   Fails fails = Fails::kNever);

/// A node that decides by itself which of its operands to evaluate, and on which rows.
NodePtr Control(TypePtr type, const Nodes& operands, std::function<Result<Datum>(Rows&)> evaluate);

/// `node`, evaluated once however many nodes use it.
NodePtr Shared(NodePtr node);

/// `node`, with its errors tied to an offset in the expression.
NodePtr Placed(NodePtr node, size_t offset);

/// The validity bitmap for a result that is null where `operand` is, and has no offset.
Result<std::shared_ptr<arrow::Buffer>> ValidityOf(const arrow::ArrayData& operand,
                                                  const Rows& rows);

/// Calls one of Arrow's compute functions with the rows' memory pool.
Result<Datum> Call(const std::string& function, const Datums& args, const Rows& rows,
                   const arrow::compute::FunctionOptions* options = nullptr);

}  // namespace pennon::sql
