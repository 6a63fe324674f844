#include "sql/eval/node.h"

#include <algorithm>
#include <utility>

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/extension_type.h>
#include <arrow/util/bitmap_ops.h>

#include "sql/diagnostics.h"
#include "sql/memory_cap.h"

namespace pennon::sql {
namespace {

/// For each row, its position among those where `selection` is true, or null.
Result<ArrayPtr> Ranks(const arrow::BooleanArray& selection, arrow::MemoryPool* pool) {
  arrow::Int64Builder ranks(pool);
  ARROW_RETURN_NOT_OK(ranks.Reserve(selection.length()));
  int64_t next = 0;
  for (const std::optional<bool> selected : selection) {
    if (selected.value_or(false)) {
      ranks.UnsafeAppend(next++);
    } else {
      ranks.UnsafeAppendNull();
    }
  }
  return ranks.Finish();
}

/// Replaces a node by its value if its operands are all constant.
NodePtr Fold(Node node, const Nodes& operands) {
  if (std::ranges::all_of(operands, [](const NodePtr& operand) { return !!operand->constant; })) {
    Rows row(1, arrow::compute::default_exec_context());
    const Result<ArrayPtr> array = row.Evaluate(node);
    Result<ScalarPtr> value = array.ok() ? (*array)->GetScalar(0) : array.status();
    if (value.ok()) return Constant(*std::move(value));
    node.can_fail = true;
    node.certain_failure = value.status();
  }
  return std::make_shared<Node>(std::move(node));
}

bool AnyCanFail(const Nodes& nodes) {
  return std::ranges::any_of(nodes, [](const NodePtr& node) { return node->can_fail; });
}

bool AtMostOverflow(const Nodes& nodes) {
  return std::ranges::all_of(
      nodes, [](const NodePtr& node) { return !node->can_fail || node->only_overflows; });
}

}  // namespace

Rows::Rows(Rows& parent, const ArrayPtr& positions)
    : length_(positions->length()),
      context_(parent.context_),
      parent_(&parent),
      selection_(positions) {}

bool Rows::Knows(const Node& node) const {
  return known_.contains(&node) || (parent_ != nullptr && parent_->Knows(node));
}

Result<Datum> Rows::Recall(const Node& node) {
  if (const auto found = known_.find(&node); found != known_.end()) return found->second;
  if (parent_ == nullptr) return Status::UnknownError("an expression's input was not supplied");
  ARROW_ASSIGN_OR_RAISE(Datum value, parent_->Recall(node));
  if (value.is_array()) {
    const bool flags = selection_->type_id() == arrow::Type::BOOL;
    ARROW_ASSIGN_OR_RAISE(value, Call(flags ? "filter" : "take", {value, selection_}, *this));
  }
  Remember(node, value);
  return value;
}

Result<ArrayPtr> Rows::ToArray(const Datum& value) const {
  if (value.is_array()) return value.make_array();
  const arrow::Scalar& scalar = *value.scalar();
  if (scalar.is_valid && scalar.type->id() == arrow::Type::EXTENSION) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr storage,
                          ToArray(static_cast<const arrow::ExtensionScalar&>(scalar).value));
    return arrow::ExtensionType::WrapArray(scalar.type, storage);
  }
  if (scalar.is_valid && arrow::is_binary_like(scalar.type->id()) &&
      std::ssize(TextOf(scalar)) * length_ > INT32_MAX) {
    return Status::CapacityError("the strings of one batch exceed 2 GiB");
  }
  return arrow::MakeArrayFromScalar(scalar, length_, pool());
}

Result<ArrayPtr> Rows::Evaluate(const Node& node) {
  if (length_ == 0) return arrow::MakeEmptyArray(node.type, pool());
  ARROW_ASSIGN_OR_RAISE(const Datum value, node.evaluate(*this));
  return ToArray(value);
}

Result<Datum> Rows::EvaluateWhere(const Node& node, const Datum& wanted) {
  if (!node.can_fail || trying_all_) return node.evaluate(*this);
  if (node.only_overflows) {
    // Computing all rows is far quicker than picking some out, and nearly always succeeds.
    trying_all_ = true;
    Result<Datum> all = node.evaluate(*this);
    trying_all_ = false;
    if (!all.status().IsInvalid()) return all;
  }
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr selection, ToArray(wanted));
  const auto& flags = static_cast<const arrow::BooleanArray&>(*selection);
  Rows selected(flags.true_count(), context_);
  if (selected.length_ == length_) return node.evaluate(*this);
  if (selected.length_ == 0) return arrow::MakeNullScalar(node.type);
  selected.parent_ = this;
  selected.selection_ = selection;
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, selected.Evaluate(node));
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr ranks, Ranks(flags, pool()));
  return Call("take", {values, ranks}, *this);
}

NodePtr Constant(ScalarPtr value) {
  return std::make_shared<Node>(Node{
      .type = value->type,
      .evaluate = [value](Rows&) { return Datum(value); },
      .constant = value,
  });
}

NodePtr NullOf(const TypePtr& type) { return Constant(arrow::MakeNullScalar(type)); }

std::string_view TextOf(const arrow::Scalar& value) {
  return static_cast<const arrow::BaseBinaryScalar&>(value).view();
}

NodePtr Input(TypePtr type) {
  auto node = std::make_shared<Node>(Node{.type = std::move(type)});
  node->evaluate = [self = node.get()](Rows& rows) { return rows.Recall(*self); };
  return node;
}

NodePtr Apply(TypePtr type, Nodes operands, Kernel kernel, Fails fails) {
  Node node{.type = std::move(type),
            .can_fail = fails != Fails::kNever || AnyCanFail(operands),
            .only_overflows = fails != Fails::kSometimes && AtMostOverflow(operands)};
  for (const NodePtr& operand : operands) node.certain_failure &= operand->certain_failure;
  node.evaluate = [operands, kernel = std::move(kernel)](Rows& rows) -> Result<Datum> {
    Datums values(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      ARROW_RETURN_NOT_OK(operands[i]->evaluate(rows).Value(&values[i]));
    }
    ARROW_RETURN_NOT_OK(MemoryCap::Check());
    if (std::ranges::none_of(values, &Datum::is_array)) {
      ARROW_ASSIGN_OR_RAISE(values.front(), rows.ToArray(values.front()));
    }
    return kernel(values, rows);
  };
  return Fold(std::move(node), operands);
}

NodePtr ApplyArrow(TypePtr type, std::string function, Nodes operands,
                   std::shared_ptr<arrow::compute::FunctionOptions> options, Fails fails) {
  return Apply(
      std::move(type), std::move(operands),
      [function = std::move(function), options = std::move(options)](
          const Datums& args, Rows& rows) { return Call(function, args, rows, options.get()); },
      fails);
}

NodePtr Control(TypePtr type, const Nodes& operands, std::function<Result<Datum>(Rows&)> evaluate) {
  return Fold({.type = std::move(type),
               .evaluate = std::move(evaluate),
               .can_fail = AnyCanFail(operands),
               .only_overflows = AtMostOverflow(operands),
               .certain_failure = operands.front()->certain_failure},
              operands);
}

NodePtr Shared(NodePtr node) {
  if (node->constant) return node;
  return Control(node->type, {node}, [node](Rows& rows) -> Result<Datum> {
    if (!rows.Knows(*node)) {
      ARROW_ASSIGN_OR_RAISE(Datum value, node->evaluate(rows));
      rows.Remember(*node, std::move(value));
    }
    return rows.Recall(*node);
  });
}

NodePtr Placed(NodePtr node, size_t offset) {
  if (!node->can_fail) return node;
  const auto evaluate = [node, offset](Rows& rows) {
    Result<Datum> value = node->evaluate(rows);
    return value.ok() ? value : At(offset, value.status());
  };
  return std::make_shared<Node>(Node{.type = node->type,
                                     .evaluate = evaluate,
                                     .can_fail = true,
                                     .only_overflows = node->only_overflows,
                                     .certain_failure = At(offset, node->certain_failure)});
}

Result<std::shared_ptr<arrow::Buffer>> ValidityOf(const arrow::ArrayData& operand,
                                                  const Rows& rows) {
  if (!operand.MayHaveNulls()) return nullptr;
  if (operand.offset == 0) return operand.buffers[0];
  return arrow::internal::CopyBitmap(rows.pool(), operand.buffers[0]->data(), operand.offset,
                                     operand.length);
}

Result<Datum> Call(const std::string& function, const Datums& args, const Rows& rows,
                   const arrow::compute::FunctionOptions* options) {
  return arrow::compute::CallFunction(function, args, options, rows.context());
}

}  // namespace pennon::sql
