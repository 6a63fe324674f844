// Nodes that change the type or the encoding of values.
#pragma once

#include <functional>

#include "sql/eval/node.h"

namespace pennon::sql {

/// What a cast does with a value that has no counterpart.
enum class OnBadValue : bool { kFail, kNull };

/// Lists and structs are converted part by part.
Result<NodePtr> Cast(const NodePtr& node, const TypePtr& to,
                     OnBadValue on_bad_value = OnBadValue::kFail);

/// Converts each of `nodes` to their common type, which is then the type of the first. Constant
/// strings take the type of the others, so that `coalesce(day, '2026-07-01')` is a date.
Result<Nodes> Unify(Nodes nodes);

/// The same values with the type `PlainType(node->type)`.
NodePtr Plain(const NodePtr& node);

/// The same for an array.
Result<ArrayPtr> PlainValues(const ArrayPtr& values, const Rows& rows);

/// The same buffers as `type`, which has the same layout.
NodePtr Reinterpret(const NodePtr& node, const TypePtr& type);

/// Takes a decimal with a negative scale, which Arrow's kernels refuse or rescale, for its digits.
NodePtr WithoutNegativeScale(const NodePtr& node);

/// Encodes `node` as a dictionary if one of `sources` is one, as Lance does for some functions.
NodePtr EncodedLike(const NodePtr& node, const Nodes& sources);

/// Gives `build(Plain(node))`, but computes it from the distinct values if `node` is a dictionary.
/// What `build` returns must read no other input, and must give null for null.
Result<NodePtr> PerDistinctValue(const NodePtr& node,
                                 const std::function<Result<NodePtr>(const NodePtr&)>& build);

/// The same, but if `node` is a dictionary, the result is one too.
Result<NodePtr> KeepingDictionary(const NodePtr& node,
                                  const std::function<Result<NodePtr>(const NodePtr&)>& build);

/// A field of an array of structs, null where the struct is. No array if it has no such field.
Result<ArrayPtr> StructField(const ArrayPtr& structs, const std::string& name,
                             arrow::MemoryPool* pool);

}  // namespace pennon::sql
