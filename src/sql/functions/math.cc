// Functions of numbers. Most keep a float32, and make a double of anything else.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "sql/eval/arithmetic.h"
#include "sql/eval/cast.h"
#include "sql/eval/compare.h"
#include "sql/eval/decimal.h"
#include "sql/eval/logic.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

using arrow::Type;

Result<NodePtr> NumberArg(const NodePtr& arg) {
  const NodePtr plain = Plain(arg);
  if (!Is(plain, kNumber | kNull)) return WrongArgument("a number", arg);
  return Is(plain, kNull) ? NullOf(arrow::float64()) : plain;
}

Result<NodePtr> DoubleArg(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr number, NumberArg(arg));
  return Cast(number, arrow::float64());
}

bool IsFloat32(const NodePtr& arg) { return PlainType(arg->type)->id() == Type::FLOAT; }

TypePtr RealType(bool narrow) { return narrow ? arrow::float32() : arrow::float64(); }

template <typename Out>
Result<NodePtr> OfOne(const NodePtr& arg, Out (*function)(double)) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, DoubleArg(arg));
  return Cast(RowWise<double, double>(x->type, {x}, function), RealType(IsFloat32(arg)));
}

template <typename Out>
Result<NodePtr> OfTwo(const Nodes& args, const TypePtr& type, Out (*function)(double, double)) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, DoubleArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr y, DoubleArg(args[1]));
  return Cast(RowWise<double, double, double>(x->type, {x, y}, function), type);
}

template <double (*kFunction)(double)>
Result<NodePtr> Real(const Nodes& args) {
  return OfOne(args[0], kFunction);
}

double Degrees(double x) { return x * (180 / std::numbers::pi); }
double Radians(double x) { return x * (std::numbers::pi / 180); }
double Cotangent(double x) { return 1 / std::tan(x); }

double Sign(double x) {
  if (std::isnan(x)) return x;
  return x == 0 ? 0 : std::copysign(1, x);
}

Result<NodePtr> SquareRoot(const Nodes& args) {
  return OfOne<Result<double>>(args[0], [](double x) -> Result<double> {
    if (x < 0) return Status::Invalid("cannot take the square root of ", x);
    return std::sqrt(x);
  });
}

Result<NodePtr> Power(const Nodes& args) {
  return OfTwo<Result<double>>(args, arrow::float64(), [](double x, double y) -> Result<double> {
    if (x == 0 && y < 0) return Status::Invalid("cannot raise zero to a negative power");
    return std::pow(x, y);
  });
}

Result<NodePtr> Logarithm(const Nodes& args) {
  const NodePtr base = args.size() == 2 ? args[0] : Constant(arrow::MakeScalar(10.0));
  const bool narrow =
      IsFloat32(args.back()) && (base->constant || IsFloat32(base) || Is(base, kInteger));
  return OfTwo<double>({base, args.back()}, RealType(narrow),
                       [](double b, double x) { return std::log(x) / std::log(b); });
}

Result<NodePtr> Angle(const Nodes& args) {
  return OfTwo<double>(args, RealType(std::ranges::all_of(args, IsFloat32)), ::atan2);
}

Result<NodePtr> IsNan(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, DoubleArg(args[0]));
  return ApplyArrow(arrow::boolean(), "is_nan", {x});
}

Result<NodePtr> IfNan(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, DoubleArg(args[0]).Map(Shared));
  ARROW_ASSIGN_OR_RAISE(const NodePtr other, DoubleArg(args[1]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr nan, IsNan({x}));
  ARROW_ASSIGN_OR_RAISE(const NodePtr result, Case({nan}, {other, x}));
  return Cast(result, RealType(std::ranges::all_of(args, IsFloat32)));
}

Result<NodePtr> Absolute(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, NumberArg(args[0]));
  if (x->type->id() == Type::HALF_FLOAT) {
    return RowWise<uint16_t, uint16_t>(
        x->type, {x}, [](uint16_t bits) { return static_cast<uint16_t>(bits & 0x7FFF); });
  }
  if (!arrow::is_signed_integer(*x->type)) return ApplyArrow(x->type, "abs", {x});
  const auto kernel = [](const Datums& values, Rows& rows) -> Result<Datum> {
    Result<Datum> result = Call("abs_checked", values, rows);
    if (!result.status().IsInvalid()) return result;
    return IntegerOverflow("abs of the least integer", *values[0].type());
  };
  return Apply(x->type, {x}, kernel, Fails::kOnOverflow);
}

/// Rounds a decimal to `digits` fractional digits, and stores it as `type`.
NodePtr RoundDecimal(const NodePtr& x, const NodePtr& digits, Rounding rounding,
                     const TypePtr& type) {
  const auto round = [rounding, scale = DecimalFor(x->type)->scale(), to = DecimalFor(type)](
                         const Decimal& value, int64_t wanted) -> Result<Decimal> {
    const int64_t kept = std::clamp<int64_t>(wanted, std::numeric_limits<int32_t>::min(), scale);
    const std::optional<Decimal> cut = Shift(value, kept - scale, rounding);
    const auto result = cut ? Fit(Shift(*cut, to->scale() - kept), *to) : std::nullopt;
    if (!result) return Status::Invalid("the result overflows ", *to);
    return *result;
  };
  return RowWise<Decimal, Decimal, int64_t>(type, {x, digits}, round);
}

template <typename T>
NodePtr RoundFloat(const NodePtr& x, const NodePtr& digits, bool truncate) {
  return RowWise<T, T, int64_t>(x->type, {x, digits}, [truncate](T value, int64_t wanted) {
    const int most = std::numeric_limits<T>::max_exponent10;
    const auto factor =
        static_cast<T>(PowerOfTen(static_cast<int>(std::clamp<int64_t>(wanted, -most, most))));
    const T scaled = value * factor;
    if (std::isinf(scaled)) return value;
    return (truncate ? std::trunc(scaled) : std::round(scaled)) / factor;
  });
}

Result<NodePtr> RoundReal(const NodePtr& number, const NodePtr& digits, bool truncate) {
  if (IsFloat32(number)) return RoundFloat<float>(number, digits, truncate);
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, DoubleArg(number));
  return RoundFloat<double>(x, digits, truncate);
}

NodePtr Zero() { return Constant(arrow::MakeScalar(int64_t{0})); }

Result<NodePtr> Round(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(NodePtr x, NumberArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr digits, args.size() == 2 ? WholeArg(args[1]) : Zero());
  if (Is(x, kFloat)) return RoundReal(x, digits, /*truncate=*/false);
  const auto* known = static_cast<const arrow::Int64Scalar*>(digits->constant.get());
  if (known != nullptr && !known->is_valid) return NullOf(x->type);
  if (Is(x, kInteger) && known != nullptr && known->value >= 0) return x;
  // As in Lance, the scale shrinks to constant digits, and otherwise the precision makes room.
  const auto own = DecimalFor(x->type);
  const int scale =
      known == nullptr
          ? own->scale()
          : static_cast<int>(std::min<int64_t>(std::max<int64_t>(known->value, 0), own->scale()));
  const bool grows = known == nullptr || (own->scale() <= 0 && known->value < 0);
  ARROW_ASSIGN_OR_RAISE(const TypePtr type, MakeDecimal(own->id() == Type::DECIMAL256,
                                                        own->precision() + (grows ? 1 : 0), scale));
  ARROW_ASSIGN_OR_RAISE(const NodePtr decimal, Cast(x, own));
  const NodePtr rounded = RoundDecimal(decimal, digits, Rounding::kHalfAwayFromZero, type);
  return Is(x, kInteger) ? Cast(rounded, x->type) : rounded;
}

Result<NodePtr> Truncate(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, NumberArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const NodePtr digits, args.size() == 2 ? WholeArg(args[1]) : Zero());
  if (Is(x, kDecimal)) return RoundDecimal(x, digits, Rounding::kTowardZero, x->type);
  return RoundReal(x, digits, /*truncate=*/true);
}

template <Rounding kRounding, double (*kFunction)(double)>
Result<NodePtr> RoundedToWhole(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, NumberArg(args[0]));
  return Is(x, kDecimal) ? RoundDecimal(x, Zero(), kRounding, x->type) : OfOne(x, kFunction);
}

Result<NodePtr> IsZero(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr x, NumberArg(args[0]));
  return Compare(Comparison::kEqual, x, Zero());
}

/// The greatest common divisor, or the least common multiple. Neither is negative.
template <bool kMultiple>
Result<NodePtr> CommonFactor(const Nodes& args) {
  return OfArguments<int64_t, int64_t, int64_t>(args, [](int64_t a, int64_t b) -> Result<int64_t> {
    const auto size = [](int64_t x) {
      return x < 0 ? -static_cast<uint64_t>(x) : static_cast<uint64_t>(x);
    };
    __uint128_t result = std::gcd(size(a), size(b));
    if (kMultiple && result != 0) result = size(a) / result * size(b);
    if (result > INT64_MAX) return Status::Invalid("the result overflows int64");
    return static_cast<int64_t>(result);
  });
}

Result<NodePtr> Factorial(const Nodes& args) {
  return OfArguments<int64_t, int64_t>(args, [](int64_t count) -> Result<int64_t> {
    if (count < 0) return Status::Invalid("a negative number has no factorial");
    int64_t product = 1;
    for (int64_t i = 2; i <= count; ++i) {
      if (__builtin_mul_overflow(product, i, &product)) {
        return Status::Invalid("the factorial of ", count, " overflows int64");
      }
    }
    return product;
  });
}

Result<NodePtr> Pi(const Nodes& /*args*/) { return Constant(arrow::MakeScalar(std::numbers::pi)); }
Result<NodePtr> Minus(const Nodes& args) { return Negate(args[0]); }
Result<NodePtr> Plus(const Nodes& args) { return NumberArg(args[0]); }
Result<NodePtr> Modulo(const Nodes& args) { return Arithmetic('%', args[0], args[1]); }

constexpr auto kMathFunctions = std::to_array<Function>({
    {"-", 1, 1, Minus},
    {"+", 1, 1, Plus},
    {"mod", 2, 2, Modulo},
    {"abs", 1, 1, Absolute},
    {"signum sign", 1, 1, Real<Sign>},
    {"round", 1, 2, Round},
    {"trunc", 1, 2, Truncate},
    {"ceil ceiling", 1, 1, RoundedToWhole<Rounding::kUp, ::ceil>},
    {"floor", 1, 1, RoundedToWhole<Rounding::kDown, ::floor>},
    {"sqrt", 1, 1, SquareRoot},
    {"cbrt", 1, 1, Real<::cbrt>},
    {"power pow", 2, 2, Power},
    {"exp", 1, 1, Real<::exp>},
    {"ln", 1, 1, Real<::log>},
    {"log", 1, 2, Logarithm},
    {"log2", 1, 1, Real<::log2>},
    {"log10", 1, 1, Real<::log10>},
    {"sin", 1, 1, Real<::sin>},
    {"cos", 1, 1, Real<::cos>},
    {"tan", 1, 1, Real<::tan>},
    {"cot", 1, 1, Real<Cotangent>},
    {"asin", 1, 1, Real<::asin>},
    {"acos", 1, 1, Real<::acos>},
    {"atan", 1, 1, Real<::atan>},
    {"atan2", 2, 2, Angle},
    {"sinh", 1, 1, Real<::sinh>},
    {"cosh", 1, 1, Real<::cosh>},
    {"tanh", 1, 1, Real<::tanh>},
    {"asinh", 1, 1, Real<::asinh>},
    {"acosh", 1, 1, Real<::acosh>},
    {"atanh", 1, 1, Real<::atanh>},
    {"degrees", 1, 1, Real<Degrees>},
    {"radians", 1, 1, Real<Radians>},
    {"pi", 0, 0, Pi},
    {"isnan", 1, 1, IsNan},
    {"nanvl", 2, 2, IfNan},
    {"iszero", 1, 1, IsZero},
    {"gcd", 2, 2, CommonFactor<false>},
    {"lcm", 2, 2, CommonFactor<true>},
    {"factorial", 1, 1, Factorial},
});

}  // namespace

std::span<const Function> MathFunctions() { return kMathFunctions; }

}  // namespace pennon::sql
