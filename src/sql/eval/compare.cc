#include "sql/eval/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include <arrow/api.h>
#include <arrow/compute/api.h>

#include "sql/eval/cast.h"
#include "sql/eval/compare_constant.h"
#include "sql/eval/logic.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/nested/sort_keys.h"

namespace pennon::sql {
namespace {

namespace cp = arrow::compute;

/// Up to this many constants, comparing with each is quicker than hashing.
constexpr size_t kFewItems = 8;

struct Traits {
  const char* function;
  Comparison mirrored;
  /// The result if the left value is less, equal or greater.
  std::array<bool, 3> outcomes;
};

const Traits& TraitsOf(Comparison comparison) {
  using enum Comparison;
  static constexpr auto kTraits = std::to_array<Traits>({
      {"equal", kEqual, {false, true, false}},
      {"not_equal", kNotEqual, {true, false, true}},
      {"less", kGreater, {true, false, false}},
      {"less_equal", kGreaterEqual, {true, true, false}},
      {"greater", kLess, {false, false, true}},
      {"greater_equal", kLessEqual, {false, true, true}},
  });
  return kTraits[static_cast<size_t>(comparison)];
}

/// The type in which a value meets another, which may be constant.
Result<TypePtr> ComparisonType(const TypePtr& left, const TypePtr& right, bool constant) {
  TypePtr type = CommonType(left, right);
  if (constant && Is(*right, kString) && Is(*left, kNumber | kBoolean | kTimestamp)) type = left;
  if (!type) return Status::Invalid("cannot compare ", *left, " with ", *right);
  if (Is(*type, kMap | kInterval | kOther)) {
    return Status::NotImplemented("comparing values of ", *type, " is not supported");
  }
  if (Is(*left, kMoment) && Is(*right, kMoment) && Is(*left, kDate) != Is(*right, kDate)) {
    // Nanoseconds would give the same answers, but overflow after the year 2262.
    return arrow::timestamp(UnitOf(Is(*left, kDate) ? *right : *left));
  }
  if (Is(*type, kDecimal) && Is(*left, kInteger | kDecimal) && Is(*right, kInteger | kDecimal) &&
      !(IsLossless(left, type) && IsLossless(right, type))) {
    return MakeDecimal(/*wide=*/true, arrow::Decimal256Type::kMaxPrecision,
                       DecimalFor(type)->scale());
  }
  return type;
}

/// Arrow does not compare half floats.
Result<NodePtr> Comparable(const NodePtr& node, const TypePtr& type) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr result, Cast(node, type));
  return type->id() == arrow::Type::HALF_FLOAT ? Cast(result, arrow::float32()) : result;
}

Result<ArrayPtr> Convert(const ArrayPtr& values, const TypePtr& to) {
  const NodePtr input = Input(values->type());
  ARROW_ASSIGN_OR_RAISE(const NodePtr cast, Cast(input, to));
  Rows rows(values->length(), cp::default_exec_context());
  rows.Remember(*input, values);
  return rows.Evaluate(*cast);
}

/// A value and constants, of one type.
struct Aligned {
  NodePtr value;
  ArrayPtr constants;
};

/// Converts the constants, and the value only where that alone would change an answer.
Result<Aligned> Align(const NodePtr& value, const ArrayPtr& constants) {
  const TypePtr& own = value->type;
  ARROW_ASSIGN_OR_RAISE(TypePtr type, ComparisonType(own, constants->type(), /*constant=*/true));
  if (Is(*own, kTimestamp) && !value->constant) {
    // As in Lance, constants are cut to the value's unit. If they overflow it, seconds will do.
    type = arrow::timestamp(UnitOf(*own), ZoneOf(*type));
    if (!Convert(constants, type).ok()) {
      type = arrow::timestamp(arrow::TimeUnit::SECOND, ZoneOf(*type));
    }
  }
  ARROW_ASSIGN_OR_RAISE(ArrayPtr converted, Convert(constants, type));
  const bool exact = IsLossless(own, type) || (Is(*own, kDate) && Is(*type, kTimestamp));
  if (exact && !Is(*own, kNull | kBinary) && !own->Equals(*type)) {
    const ArrayPtr narrow = Convert(converted, own).ValueOr(nullptr);
    const ArrayPtr back = narrow ? Convert(narrow, type).ValueOr(nullptr) : nullptr;
    if (back && back->Equals(*converted)) {
      type = own;
      converted = narrow;
    }
  }
  ARROW_ASSIGN_OR_RAISE(NodePtr aligned, Comparable(value, type));
  ARROW_ASSIGN_OR_RAISE(converted, Convert(converted, aligned->type));
  return Aligned{std::move(aligned), std::move(converted)};
}

/// A constant of type float or double. Null counts as a number.
double ToDouble(const arrow::Scalar& value) {
  if (!value.is_valid) return 1;
  return value.type->id() == arrow::Type::FLOAT
             ? static_cast<const arrow::FloatScalar&>(value).value
             : static_cast<const arrow::DoubleScalar&>(value).value;
}

template <typename T>
bool HasNan(const Datum& values) {
  if (values.is_scalar()) return std::isnan(ToDouble(*values.scalar()));
  int found = 0;  // Without an early exit, the loop is vectorized.
  for (const T value : std::span(values.array()->GetValues<T>(1), values.length())) {
    found |= int{std::isnan(value)};
  }
  return found != 0;
}

/// Arrow's quicker kernel is right for batches without a NaN.
template <typename T>
NodePtr CompareFloats(const Traits& traits, Nodes operands) {
  return Apply(arrow::boolean(), std::move(operands), [traits](const Datums& args, Rows& rows) {
    if (std::ranges::none_of(args, HasNan<T>)) return Call(traits.function, args, rows);
    return MapRows<bool, T, T>(arrow::boolean(), args, rows, [&](T a, T b) {
      const int order = (a > b) - (a < b) + int{std::isnan(a)} - int{std::isnan(b)};
      return traits.outcomes[order + 1];
    });
  });
}

/// Compares operands that have the same type.
NodePtr CompareAligned(Comparison comparison, const NodePtr& left, const NodePtr& right) {
  const Traits& traits = TraitsOf(comparison);
  if (Is(left, kNull)) return NullOf(arrow::boolean());
  const ScalarPtr& constant = right->constant;
  if (constant && constant->is_valid && !(Is(right, kFloat) && std::isnan(ToDouble(*constant)))) {
    // Each comparison holds for one order, or for all but one.
    const bool all_but = std::ranges::count(traits.outcomes, true) == 2;
    const auto order = static_cast<codec::Order>(std::ranges::find(traits.outcomes, !all_but) -
                                                 traits.outcomes.begin());
    if (const NodePtr test = IsInOrder(left, order, constant)) return all_but ? Not(test) : test;
  }
  if (left->type->id() == arrow::Type::FLOAT) return CompareFloats<float>(traits, {left, right});
  if (left->type->id() == arrow::Type::DOUBLE) return CompareFloats<double>(traits, {left, right});
  return ApplyArrow(arrow::boolean(), traits.function,
                    {WithoutNegativeScale(left), WithoutNegativeScale(right)});
}

/// Binding an Arrow expression builds the hash set, which all threads then share.
Result<NodePtr> InSet(const NodePtr& value, const ArrayPtr& set) {
  const cp::SetLookupOptions options(set, cp::SetLookupOptions::INCONCLUSIVE);
  ARROW_ASSIGN_OR_RAISE(const cp::Expression lookup,
                        cp::call("is_in", {cp::field_ref(0)}, options)
                            .Bind(arrow::Schema({arrow::field("value", value->type)})));
  return Apply(arrow::boolean(), {value}, [lookup](const Datums& args, Rows& rows) {
    return cp::ExecuteScalarExpression(lookup, cp::ExecBatch(args, rows.length()), rows.context());
  });
}

/// Whether a plain value equals one of some constants of one type.
Result<NodePtr> InConstants(const NodePtr& value, const ArrayPtr& constants) {
  ARROW_ASSIGN_OR_RAISE(const Aligned aligned, Align(value, constants));
  const int64_t half = constants->length() / 2;
  if (half > 0 && Is(value, kTimestamp) && UnitOf(*aligned.value->type) < UnitOf(*value->type)) {
    // One constant overflows the value's unit. The others must not be compared more coarsely.
    ARROW_ASSIGN_OR_RAISE(const NodePtr first, InConstants(value, constants->Slice(0, half)));
    ARROW_ASSIGN_OR_RAISE(const NodePtr second, InConstants(value, constants->Slice(half)));
    return Or({first, second});
  }
  const NodePtr shared = Shared(aligned.value);
  const bool few = std::cmp_less_equal(constants->length(), kFewItems) || Is(shared, kNull);
  Nodes terms;
  if (!few) {
    ARROW_ASSIGN_OR_RAISE(terms.emplace_back(), InSet(shared, aligned.constants));
  }
  // A hash set tells the zeros apart, and the NaNs.
  for (int64_t i = 0; (few || Is(shared, kFloat)) && i < constants->length(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const ScalarPtr item, aligned.constants->GetScalar(i));
    if (few || ToDouble(*item) == 0 || std::isnan(ToDouble(*item))) {
      terms.push_back(CompareAligned(Comparison::kEqual, shared, Constant(item)));
    }
  }
  return Or(std::move(terms));
}

bool HasParts(const NodePtr& node) { return Is(*PlainType(node->type), kList | kStruct); }

/// The first parts that differ decide. Within a list or a struct, null is the least value.
Result<NodePtr> CompareByParts(Comparison comparison, const NodePtr& left, const NodePtr& right) {
  ARROW_ASSIGN_OR_RAISE(const Nodes sides, Unify({left, right}));
  ARROW_ASSIGN_OR_RAISE(const NodePtr a, SortKeyUnlessNull(sides[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr b, SortKeyUnlessNull(sides[1]));
  return ApplyArrow(arrow::boolean(), TraitsOf(comparison).function, {a, b});
}

}  // namespace

Result<NodePtr> Compare(Comparison comparison, const NodePtr& left, const NodePtr& right) {
  if (HasParts(left) || HasParts(right)) return CompareByParts(comparison, left, right);
  // Of two constants, a string goes to the right, where it takes the type of the other.
  if (left->constant && (!right->constant || (Is(left, kString) && !Is(right, kString)))) {
    return Compare(TraitsOf(comparison).mirrored, right, left);
  }
  if (right->constant) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr constants, ArrayOfConstants({Plain(right)}));
    return PerDistinctValue(left, [&](const NodePtr& value) -> Result<NodePtr> {
      ARROW_ASSIGN_OR_RAISE(const Aligned aligned, Align(value, constants));
      ARROW_ASSIGN_OR_RAISE(ScalarPtr constant, aligned.constants->GetScalar(0));
      return CompareAligned(comparison, aligned.value, Constant(std::move(constant)));
    });
  }
  ARROW_ASSIGN_OR_RAISE(const TypePtr type,
                        ComparisonType(PlainType(left->type), PlainType(right->type), false));
  ARROW_ASSIGN_OR_RAISE(const NodePtr a, Comparable(left, type));
  ARROW_ASSIGN_OR_RAISE(const NodePtr b, Comparable(right, type));
  return CompareAligned(comparison, a, b);
}

Result<NodePtr> InList(const NodePtr& value, const Nodes& items) {
  const NodePtr shared = Shared(value);
  std::map<std::string, Nodes> constants_by_type;
  Nodes others;
  for (const NodePtr& item : items) {
    const NodePtr plain = Plain(item);
    const bool hashed = item->constant && !HasParts(item) && !HasParts(value);
    (hashed ? constants_by_type[plain->type->fingerprint()] : others).push_back(plain);
  }
  Nodes terms;
  for (const auto& [type, constants] : constants_by_type) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr array, ArrayOfConstants(constants));
    ARROW_ASSIGN_OR_RAISE(terms.emplace_back(), PerDistinctValue(shared, [&](const NodePtr& plain) {
                            return InConstants(plain, array);
                          }));
  }
  for (const NodePtr& item : others) {
    ARROW_ASSIGN_OR_RAISE(terms.emplace_back(), Compare(Comparison::kEqual, shared, item));
  }
  return Or(std::move(terms));
}

Result<ArrayPtr> ArrayOfConstants(const Nodes& constants) {
  if (Is(constants.front(), kNull)) return std::make_shared<arrow::NullArray>(constants.size());
  ARROW_ASSIGN_OR_RAISE(const auto builder, arrow::MakeBuilder(constants.front()->type));
  for (const NodePtr& node : constants) ARROW_RETURN_NOT_OK(builder->AppendScalar(*node->constant));
  return builder->Finish();
}

}  // namespace pennon::sql
