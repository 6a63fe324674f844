// The operators on the bits of integers.
#include <type_traits>

#include "sql/eval/arithmetic.h"
#include "sql/eval/cast.h"
#include "sql/eval/conversions.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

/// `T` is the 64-bit type that has the sign of the operands' type.
template <typename T>
NodePtr ShiftBits(bool leftward, const NodePtr& value, const NodePtr& count) {
  const TypePtr type = value->type;
  const auto shift = [leftward, type](T number, T places) -> Result<T> {
    const int bits = type->bit_width();
    if (std::cmp_less(places, 0) || std::cmp_greater_equal(places, bits)) {
      return Status::Invalid("cannot shift ", *type, " by ", places, " bits, only by 0 to ",
                             bits - 1);
    }
    if (!leftward) return number >> places;
    const __int128_t shifted = __int128_t{number} << places;
    const __int128_t beyond = shifted >> (std::is_signed_v<T> ? bits - 1 : bits);
    if (beyond == 0 || beyond == -1) return static_cast<T>(shifted);
    return Status::Invalid(number, " << ", places, " overflows ", *type);
  };
  const auto kernel = [type, shift](const Datums& args, Rows& rows) -> Result<Datum> {
    const TypePtr wide = arrow::CTypeTraits<T>::type_singleton();
    ARROW_ASSIGN_OR_RAISE(const Datum a, Unchecked(args[0], wide, rows));
    ARROW_ASSIGN_OR_RAISE(const Datum b, Unchecked(args[1], wide, rows));
    ARROW_ASSIGN_OR_RAISE(const Datum result, (MapRows<T, T, T>(wide, {a, b}, rows, shift)));
    return Unchecked(result, type, rows);
  };
  return Apply(type, {value, count}, kernel, Fails::kSometimes);
}

}  // namespace

Result<NodePtr> BitArithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  if (!Is(left, kInteger | kNull) || !Is(right, kInteger | kNull)) {
    return Status::Invalid("an operator on bits takes integers, not ", *left->type, " and ",
                           *right->type);
  }
  TypePtr type = CommonType(left->type, right->type);
  if (Is(*type, kNull)) type = arrow::int64();
  // No integer type holds both a uint64 and a signed one.
  if (Is(*type, kDecimal)) type = arrow::uint64();
  ARROW_ASSIGN_OR_RAISE(const NodePtr a, Cast(left, type));
  ARROW_ASSIGN_OR_RAISE(const NodePtr b, Cast(right, type));
  if (operation == '&') return ApplyArrow(type, "bit_wise_and", {a, b});
  if (operation == '|') return ApplyArrow(type, "bit_wise_or", {a, b});
  if (operation == '^') return ApplyArrow(type, "bit_wise_xor", {a, b});
  return arrow::is_signed_integer(*type) ? ShiftBits<int64_t>(operation == '<', a, b)
                                         : ShiftBits<uint64_t>(operation == '<', a, b);
}

}  // namespace pennon::sql
