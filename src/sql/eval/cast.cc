#include "sql/eval/cast.h"

#include <algorithm>

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/extension_type.h>

#include "sql/diagnostics.h"
#include "sql/eval/conversions.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/json/values.h"
#include "sql/memory_cap.h"
#include "sql/nested/casts.h"

namespace pennon::sql {
namespace {

bool IsDictionary(const NodePtr& node) { return node->type->id() == arrow::Type::DICTIONARY; }

const TypePtr& IndexType(const NodePtr& dictionary) {
  return static_cast<const arrow::DictionaryType&>(*dictionary->type).index_type();
}

ArrayPtr WithoutExtension(ArrayPtr array) {
  while (array->type_id() == arrow::Type::EXTENSION) {
    array = ArrayPtr(static_cast<const arrow::ExtensionArray&>(*array).storage());
  }
  return array;
}

/// Names the first value that a conversion turned into null.
Status CheckConverted(const arrow::Array& before, const arrow::Array& after) {
  if (before.null_count() == after.null_count()) return Status::OK();
  int64_t row = 0;
  while (after.IsValid(row) || before.IsNull(row)) ++row;
  if (after.type_id() == arrow::Type::FIXED_SIZE_BINARY) {
    return Status::Invalid("cannot cast a value of another length to ", *after.type());
  }
  if (Is(*before.type(), kBinary)) return Status::Invalid("cannot cast bytes that are not UTF-8");
  ARROW_ASSIGN_OR_RAISE(const ScalarPtr value, before.GetScalar(row));
  return Status::Invalid("cannot cast ", Quoted(value->ToString()), " to ", *after.type());
}

Result<Datum> Decode(ArrayPtr array, const TypePtr& plain, const Rows& rows) {
  array = WithoutExtension(std::move(array));
  if (array->type_id() != arrow::Type::DICTIONARY) return Unchecked(array, plain, rows);
  const auto& encoded = static_cast<const arrow::DictionaryArray&>(*array);
  const Rows distinct(encoded.dictionary()->length(), rows.context());
  ARROW_ASSIGN_OR_RAISE(const Datum values, Decode(encoded.dictionary(), plain, distinct));
  return Call("take", {values, encoded.indices()}, rows);
}

/// Evaluates `function` with the decoded `values` as its `input`.
Result<ArrayPtr> EvaluateOn(const Node& function, const Node& input, const ArrayPtr& values,
                            const Rows& outer) {
  Rows rows(values->length(), outer.context());
  ARROW_ASSIGN_OR_RAISE(Datum plain, Decode(values, input.type, rows));
  rows.Remember(input, std::move(plain));
  return rows.Evaluate(function);
}

/// Gives plain values a type that has them as its `PlainType`.
NodePtr EncodeAs(const NodePtr& node, const TypePtr& type) {
  if (type->id() == arrow::Type::EXTENSION) {
    const TypePtr& storage = static_cast<const arrow::ExtensionType&>(*type).storage_type();
    return Reinterpret(storage->Equals(*node->type) ? node : EncodeAs(node, storage), type);
  }
  const auto kernel = [type](const Datums& args, Rows& rows) -> Result<Datum> {
    if (type->id() != arrow::Type::DICTIONARY) return Unchecked(args[0], type, rows);
    ARROW_ASSIGN_OR_RAISE(const Datum encoded, Call("dictionary_encode", args, rows));
    return In(
        arrow::compute::Cast(encoded, type, arrow::compute::CastOptions::Safe(), rows.context()),
        "too many distinct values for ", *type);
  };
  return Apply(type, {node}, kernel, Fails::kSometimes);
}

}  // namespace

Result<NodePtr> Cast(const NodePtr& node, const TypePtr& to, OnBadValue on_bad_value) {
  if (IsJson(*to)) return CastToJson(node, on_bad_value);
  if (const TypePtr plain_to = PlainType(to); plain_to != to) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr values, Cast(node, plain_to, on_bad_value));
    return EncodeAs(values, to);
  }
  NodePtr plain = Plain(node);
  const TypePtr& from = plain->type;
  if (from->Equals(*to)) return plain;
  if (Is(*from, kNull)) return NullOf(to);
  if (Is(*from, kList) && Is(*to, kList)) return CastList(plain, to, on_bad_value);
  if (Is(*from, kStruct) && Is(*to, kStruct)) return CastStruct(plain, to, on_bad_value);
  if (to->id() == arrow::Type::DATE64 && Is(*from, kInteger | kString | kTimestamp)) {
    // It counts milliseconds, but must hold whole days.
    const TypePtr step =
        Is(*from, kInteger) ? arrow::timestamp(arrow::TimeUnit::MILLI) : arrow::date32();
    ARROW_ASSIGN_OR_RAISE(const NodePtr nearer, Cast(plain, step, on_bad_value));
    return Cast(nearer, to, on_bad_value);
  }
  const Conversion convert = FindConversion(from, to);
  if (convert == nullptr) {
    // Lance has these: it prints any value, and gives the bytes of a number.
    if (Is(*to, kString | kBinary | kList)) {
      return Status::NotImplemented("a cast from ", *from, " to ", *to, " is not supported");
    }
    return Status::Invalid("cannot cast ", *from, " to ", *to);
  }
  const bool total = IsLossless(from, to) || (Is(*from, kNumber) && Is(*to, kFloat | kString));
  const bool checked = !total && on_bad_value == OnBadValue::kFail;
  const auto kernel = [convert, to, checked](const Datums& args, Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(Datum result, convert(args[0], to, rows));
    if (checked) ARROW_RETURN_NOT_OK(CheckConverted(*args[0].make_array(), *result.make_array()));
    return result;
  };
  return Apply(to, {plain}, kernel, checked ? Fails::kSometimes : Fails::kNever);
}

Result<Nodes> Unify(Nodes nodes) {
  TypePtr type = arrow::null();
  const auto is_text = [](const NodePtr& node) { return node->constant && Is(node, kString); };
  Nodes texts_last = nodes;
  std::ranges::stable_partition(texts_last, std::not_fn(is_text));
  for (const NodePtr& node : texts_last) {
    if (is_text(node) && Is(*type, kNumber | kBoolean | kMoment | kTime)) continue;
    TypePtr common = CommonType(type, PlainType(node->type));
    if (!common) {
      return Status::Invalid(*type, " and ", *node->type, " have no common type; use CAST");
    }
    type = std::move(common);
  }
  for (NodePtr& node : nodes) {
    ARROW_ASSIGN_OR_RAISE(node, Cast(node, type));
  }
  return nodes;
}

NodePtr Plain(const NodePtr& node) {
  const TypePtr plain = PlainType(node->type);
  if (plain == node->type) return node;
  return Apply(plain, {node}, [plain](const Datums& args, Rows& rows) {
    return Decode(args[0].make_array(), plain, rows);
  });
}

Result<ArrayPtr> PlainValues(const ArrayPtr& values, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Datum plain, Decode(values, PlainType(values->type()), rows));
  return plain.make_array();
}

NodePtr Reinterpret(const NodePtr& node, const TypePtr& type) {
  if (node->type->Equals(*type)) return node;
  return Apply(type, {node}, [type](const Datums& args, Rows&) { return Retyped(args[0], type); });
}

NodePtr WithoutNegativeScale(const NodePtr& node) {
  if (!Is(node, kDecimal) || DecimalFor(node->type)->scale() >= 0) return node;
  const int precision = DecimalFor(node->type)->precision();
  const bool wide = node->type->id() == arrow::Type::DECIMAL256;
  return Reinterpret(node,
                     wide ? arrow::decimal256(precision, 0) : arrow::decimal128(precision, 0));
}

NodePtr EncodedLike(const NodePtr& node, const Nodes& sources) {
  const auto source = std::ranges::find_if(sources, IsDictionary);
  if (source == sources.end() || node->constant || arrow::is_nested(*node->type)) return node;
  return EncodeAs(node, arrow::dictionary(IndexType(*source), node->type));
}

Result<NodePtr> PerDistinctValue(const NodePtr& node,
                                 const std::function<Result<NodePtr>(const NodePtr&)>& build) {
  if (!IsDictionary(node)) return build(Plain(node));
  const NodePtr input = Input(PlainType(node->type));
  ARROW_ASSIGN_OR_RAISE(const NodePtr function, build(input));
  // A dictionary may hold values that no row has, and those must not cause an error.
  if (function->can_fail) return build(Plain(node));
  return Apply(function->type, {node}, [=](const Datums& args, Rows& rows) -> Result<Datum> {
    const arrow::DictionaryArray encoded(args[0].array());
    const bool distinct = encoded.dictionary()->length() <= rows.length();
    const ArrayPtr values = distinct ? encoded.dictionary() : args[0].make_array();
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr results, EvaluateOn(*function, *input, values, rows));
    return distinct ? Call("take", {results, encoded.indices()}, rows) : Datum(results);
  });
}

Result<NodePtr> KeepingDictionary(const NodePtr& node,
                                  const std::function<Result<NodePtr>(const NodePtr&)>& build) {
  if (!IsDictionary(node)) return build(Plain(node));
  const NodePtr input = Input(PlainType(node->type));
  ARROW_ASSIGN_OR_RAISE(const NodePtr function, build(input));
  if (function->can_fail) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr plain, build(Plain(node)));
    return EncodedLike(plain, {node});
  }
  const TypePtr type = arrow::dictionary(IndexType(node), function->type);
  return Apply(type, {node}, [=](const Datums& args, Rows& rows) -> Result<Datum> {
    // Fewer rows would not make this smaller, and it is about the size of its input.
    MemoryCap uncapped(MemoryCap::kUnlimited);
    const arrow::DictionaryArray encoded(args[0].array());
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr results,
                          EvaluateOn(*function, *input, encoded.dictionary(), rows));
    // Distinct values can have the same result, and a dictionary should not repeat one.
    ARROW_ASSIGN_OR_RAISE(Datum merged, Call("dictionary_encode", {results}, rows));
    ARROW_ASSIGN_OR_RAISE(merged, Unchecked(merged, type, rows));
    return Call("take", {merged, encoded.indices()}, rows);
  });
}

Result<ArrayPtr> StructField(const ArrayPtr& structs, const std::string& name,
                             arrow::MemoryPool* pool) {
  const ArrayPtr storage = WithoutExtension(structs);
  if (storage->type_id() != arrow::Type::STRUCT) return ArrayPtr();
  const auto& parent = static_cast<const arrow::StructArray&>(*storage);
  const int index = parent.struct_type()->GetFieldIndex(name);
  if (index < 0) return ArrayPtr();
  // An array of the null type must not gain a bitmap.
  if (parent.field(index)->type_id() == arrow::Type::NA) return parent.field(index);
  return parent.GetFlattenedField(index, pool);
}

}  // namespace pennon::sql
