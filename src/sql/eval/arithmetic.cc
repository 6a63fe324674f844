#include "sql/eval/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "sql/eval/cast.h"
#include "sql/eval/conversions.h"
#include "sql/eval/decimal.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

using arrow::Type;

/// The fractional digits that a quotient of decimals has beyond its dividend's.
constexpr int kQuotientDigits = 4;

[[gnu::cold]] Status DivisionByZero() { return Status::Invalid("division by zero"); }

/// Only 0 and -1 can make a division of integers fail.
Fails DivisionFails(const NodePtr& divisor) {
  if (!divisor->constant) return Fails::kSometimes;
  const auto value = ParseInteger(divisor->constant->ToString());
  return value == 0 || value == -1 ? Fails::kSometimes : Fails::kNever;
}

/// The remainders of int64 values by a divisor other than 0, without dividing: a product with the
/// reciprocal, rounded up to 64 bits, gives the exact quotient of any magnitude up to 2^63.
Result<Datum> RemaindersBy(int64_t divisor, const arrow::ArrayData& values, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> out,
                        arrow::AllocateBuffer(8 * values.length, rows.pool()));
  const auto fill = [&](auto rest_of) {
    const auto* from = values.GetValues<int64_t>(1);
    std::transform(from, from + values.length, out->mutable_data_as<uint64_t>(),
                   [=](int64_t value) {
                     const auto sign = static_cast<uint64_t>(value >> 63);
                     return (rest_of((value ^ sign) - sign) ^ sign) - sign;
                   });
  };
  const uint64_t size =
      divisor < 0 ? -static_cast<uint64_t>(divisor) : static_cast<uint64_t>(divisor);
  if (std::has_single_bit(size)) {
    fill([=](uint64_t whole) { return whole & (size - 1); });
  } else {
    const auto shift = static_cast<int>(std::bit_width(size - 1));
    const auto reciprocal = static_cast<uint64_t>((__uint128_t{1} << (63 + shift)) / size + 1);
    fill([=](uint64_t whole) {
      return whole -
             (static_cast<uint64_t>(__uint128_t{whole} * reciprocal >> 64) >> (shift - 1)) * size;
    });
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, ValidityOf(values, rows));
  return arrow::ArrayData::Make(arrow::int64(), values.length, {std::move(validity), out});
}

/// Arrow has this kernel only in its newest releases.
template <typename T>
NodePtr Remainder(const TypePtr& type, const NodePtr& left, const NodePtr& right) {
  const auto remainder = [](T a, T b) -> Result<T> {
    if (b == 0) return DivisionByZero();
    return std::cmp_equal(b, -1) ? 0 : a % b;
  };
  const auto kernel = [type, remainder](const Datums& args, Rows& rows) -> Result<Datum> {
    const TypePtr wide = arrow::CTypeTraits<T>::type_singleton();
    ARROW_ASSIGN_OR_RAISE(const Datum a, Unchecked(args[0], wide, rows));
    ARROW_ASSIGN_OR_RAISE(const Datum b, Unchecked(args[1], wide, rows));
    const bool by_one_value = std::is_signed_v<T> && b.is_scalar() && b.scalar()->is_valid;
    const int64_t divisor = by_one_value ? b.scalar_as<arrow::Int64Scalar>().value : 0;
    ARROW_ASSIGN_OR_RAISE(const Datum result,
                          (divisor != 0 ? RemaindersBy(divisor, *a.array(), rows)
                                        : MapRows<T, T, T>(wide, {a, b}, rows, remainder)));
    return Unchecked(result, type, rows);
  };
  return Apply(type, {left, right}, kernel, DivisionFails(right));
}

NodePtr IntegerQuotient(const TypePtr& type, const NodePtr& left, const NodePtr& right) {
  const auto kernel = [](const Datums& args, Rows& rows) -> Result<Datum> {
    Result<Datum> result = Call("divide_checked", args, rows);
    if (result.status().message() == "divide by zero") return DivisionByZero();
    if (result.status().message() == "overflow") {
      return IntegerOverflow("dividing the least integer by -1", *args[0].type());
    }
    return result;
  };
  return Apply(type, {left, right}, kernel, DivisionFails(right));
}

template <typename T>
NodePtr FloatRemainder(const TypePtr& type, const NodePtr& left, const NodePtr& right) {
  return RowWise<T, T, T>(type, {left, right}, [](T a, T b) { return std::fmod(a, b); });
}

/// For two integers or two floats of the same type.
Result<NodePtr> MachineArithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  const TypePtr& type = left->type;
  if (type->id() == Type::HALF_FLOAT) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr a, Cast(left, arrow::float32()));
    ARROW_ASSIGN_OR_RAISE(const NodePtr b, Cast(right, arrow::float32()));
    ARROW_ASSIGN_OR_RAISE(const NodePtr result, MachineArithmetic(operation, a, b));
    return Cast(result, type);
  }
  if (Is(*type, kInteger) && operation != '/' && operation != '%') {
    return IntegerArithmetic(operation, left, right);
  }
  switch (operation) {
    case '+':
      return ApplyArrow(type, "add", {left, right});
    case '-':
      return ApplyArrow(type, "subtract", {left, right});
    case '*':
      return ApplyArrow(type, "multiply", {left, right});
    case '/':
      return Is(*type, kFloat) ? ApplyArrow(type, "divide", {left, right})
                               : IntegerQuotient(type, left, right);
    default:
      if (type->id() == Type::FLOAT) return FloatRemainder<float>(type, left, right);
      if (type->id() == Type::DOUBLE) return FloatRemainder<double>(type, left, right);
      return type->id() == Type::UINT64 ? Remainder<uint64_t>(type, left, right)
                                        : Remainder<int64_t>(type, left, right);
  }
}

/// The type of an operation on decimals, and the digits by which each operand is shifted first.
struct DecimalPlan {
  int precision;
  int scale;
  int left_shift = 0;
  int right_shift = 0;
};

DecimalPlan PlanDecimal(char operation, const arrow::DecimalType& a, const arrow::DecimalType& b) {
  if (operation == '*') return {a.precision() + b.precision() + 1, a.scale() + b.scale()};
  if (operation == '/') {
    const int most = a.id() == Type::DECIMAL256 ? arrow::Decimal256Type::kMaxPrecision
                                                : arrow::Decimal128Type::kMaxPrecision;
    const int scale = std::min(a.scale() + kQuotientDigits, most);
    const int shift = scale - a.scale() + b.scale();
    return {a.precision() + shift, scale, std::max(shift, 0), std::max(-shift, 0)};
  }
  const int scale = std::max(a.scale(), b.scale());
  const auto [fewer, more] = std::minmax({a.precision() - a.scale(), b.precision() - b.scale()});
  return {(operation == '%' ? fewer : more + 1) + scale, scale, scale - a.scale(),
          scale - b.scale()};
}

std::optional<Decimal> Combine(char operation, const Decimal& a, const Decimal& b) {
  switch (operation) {
    case '+':
      return a + b;
    case '-':
      return a + -b;
    case '*':
      return CheckedMultiply(a, b);
    case '/':
      return Divide(a, b).first;
    default:
      return Divide(a, b).second;
  }
}

/// Arrow's kernels have other result types, and refuse those that need cutting to the width.
Result<NodePtr> DecimalArithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  const bool wide = left->type->id() == Type::DECIMAL256;
  const DecimalPlan plan =
      PlanDecimal(operation, *DecimalFor(left->type), *DecimalFor(right->type));
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, MakeDecimal(wide, plan.precision, plan.scale));
  const auto compute = [operation, plan, type = DecimalFor(type)](
                           const Decimal& x, const Decimal& y) -> Result<Decimal> {
    if ((operation == '/' || operation == '%') && y == 0) return DivisionByZero();
    const std::optional<Decimal> a = Shift(x, plan.left_shift);
    const std::optional<Decimal> b = Shift(y, plan.right_shift);
    const auto result = a && b ? Fit(Combine(operation, *a, *b), *type) : std::nullopt;
    if (!result) return Status::Invalid("the result overflows ", *type);
    return *result;
  };
  return RowWise<Decimal, Decimal, Decimal>(type, {left, right}, compute);
}

/// The type that the operand of type `own` is converted to.
Result<TypePtr> OperandType(const TypePtr& own, const TypePtr& other) {
  if (Is(*own, kNull) && Is(*other, kNull)) return arrow::int64();
  if (Is(*own, kDecimal) && Is(*other, kFloat)) return other;
  if (Is(*own, kFloat) && Is(*other, kDecimal)) return own;
  if (Is(*own, kDecimal) && (Is(*other, kInteger) || own->id() == other->id())) return own;
  if (Is(*own, kInteger) && Is(*other, kDecimal)) {
    return MakeDecimal(other->id() == Type::DECIMAL256, DecimalFor(own)->precision(), 0);
  }
  return CommonType(own, other);
}

}  // namespace

Result<NodePtr> Arithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  NodePtr a = Plain(left);
  NodePtr b = Plain(right);
  if (IsBitOperator(operation)) return BitArithmetic(operation, a, b);
  if (!Is(a, kNumber | kNull) || !Is(b, kNumber | kNull)) {
    return TemporalArithmetic(operation, a, b);
  }
  ARROW_ASSIGN_OR_RAISE(const TypePtr a_type, OperandType(a->type, b->type));
  ARROW_ASSIGN_OR_RAISE(const TypePtr b_type, OperandType(b->type, a->type));
  ARROW_ASSIGN_OR_RAISE(a, Cast(a, a_type));
  ARROW_ASSIGN_OR_RAISE(b, Cast(b, b_type));
  return Is(a, kDecimal) ? DecimalArithmetic(operation, a, b) : MachineArithmetic(operation, a, b);
}

Result<NodePtr> Negate(const NodePtr& value) {
  NodePtr plain = Plain(value);
  const TypePtr& type = plain->type;
  if (Is(*type, kNull)) return plain;
  if (!Is(*type, kNumber | kDuration) || arrow::is_unsigned_integer(*type)) {
    return Status::Invalid("cannot negate ", *type);
  }
  if (type->id() == Type::HALF_FLOAT) {
    return RowWise<uint16_t, uint16_t>(
        type, {plain}, [](uint16_t bits) { return static_cast<uint16_t>(bits ^ 0x8000); });
  }
  if (Is(*type, kInteger | kDuration)) {
    const NodePtr whole = Is(*type, kDuration) ? Reinterpret(plain, arrow::int64()) : plain;
    ARROW_ASSIGN_OR_RAISE(ScalarPtr zero, arrow::MakeScalar(whole->type, 0));
    return Reinterpret(IntegerArithmetic('-', Constant(std::move(zero)), whole), type);
  }
  return ApplyArrow(type, "negate", {plain});
}

}  // namespace pennon::sql
