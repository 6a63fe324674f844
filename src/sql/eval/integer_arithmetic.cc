// Sums, differences and products of integers. Arrow's checked kernels branch on every value, so
// these compute a whole batch in a loop that the compiler vectorizes, and look for the row only if
// something overflowed.
#include <string>
#include <type_traits>

#include <arrow/util/bitmap_ops.h>

#include "sql/eval/arithmetic.h"
#include "sql/eval/row_wise.h"

namespace pennon::sql {
namespace {

using arrow::Type;

template <typename T>
using Bits = std::make_unsigned_t<T>;

/// Gives the wrapped result, and sets some bit of `overflows` if that is not the true one.
template <char kOperation, typename T>
T Wrapping(T a, T b, Bits<T>& overflows) {
  constexpr int kSignBit = 8 * sizeof(T) - 1;
  const auto x = static_cast<Bits<T>>(a);
  const auto y = static_cast<Bits<T>>(b);
  if constexpr (kOperation == '+') {
    const Bits<T> sum = x + y;
    const Bits<T> carries =
        std::is_signed_v<T> ? (x ^ sum) & (y ^ sum) : (x & y) | ((x | y) & ~sum);
    overflows |= carries >> kSignBit;
    return static_cast<T>(sum);
  } else if constexpr (kOperation == '-') {
    const Bits<T> rest = x - y;
    const Bits<T> borrows =
        std::is_signed_v<T> ? (x ^ y) & (x ^ rest) : (~x & y) | ((~x | y) & rest);
    overflows |= borrows >> kSignBit;
    return static_cast<T>(rest);
  } else if constexpr (sizeof(T) <= 2) {
    using Wide = std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>;
    const Wide product = Wide{a} * Wide{b};
    overflows |= product != static_cast<T>(product);
    return static_cast<T>(product);
  } else {
    // Processors have no common vector instruction that checks these, but set a flag for free.
    T product = 0;
    overflows |= __builtin_mul_overflow(a, b, &product);
    return product;
  }
}

/// Stands in for the values of an array, where an operand is the same for all rows.
template <typename T>
struct Repeated {
  T value;
  T operator[](int64_t /*row*/) const { return value; }
};

/// Fails on the first row that overflows and is not null. A null slot can hold any bits.
template <char kOperation, typename T, typename Left, typename Right>
Status Fill(Left a, Right b, arrow::ArrayData& result) {
  T* out = result.GetMutableValues<T>(1);
  const int64_t count = result.length;
  Bits<T> overflows = 0;
  for (int64_t row = 0; row < count; ++row) {
    out[row] = Wrapping<kOperation>(a[row], b[row], overflows);
  }
  if (overflows == 0) return Status::OK();
  for (int64_t row = 0; row < count; ++row) {
    overflows = 0;
    Wrapping<kOperation>(a[row], b[row], overflows);
    if (overflows == 0 || result.IsNull(row)) continue;
    return IntegerOverflow(std::to_string(a[row]) + ' ' + kOperation + ' ' + std::to_string(b[row]),
                           *result.type);
  }
  return Status::OK();
}

/// The bitmap of the rows where neither operand is null. A scalar operand must not be null.
Result<std::shared_ptr<arrow::Buffer>> BothValid(const Datums& args, const Rows& rows) {
  if (args[1].null_count() == 0 && args[0].is_array()) return ValidityOf(*args[0].array(), rows);
  if (args[0].null_count() == 0) return ValidityOf(*args[1].array(), rows);
  const arrow::ArrayData& a = *args[0].array();
  const arrow::ArrayData& b = *args[1].array();
  return arrow::internal::BitmapAnd(rows.pool(), a.buffers[0]->data(), a.offset,
                                    b.buffers[0]->data(), b.offset, a.length, 0);
}

template <char kOperation, typename T>
Result<Datum> Compute(const Datums& args, Rows& rows) {
  for (const Datum& arg : args) {
    if (arg.is_scalar() && !arg.scalar()->is_valid) return rows.ToArray(arg).As<Datum>();
  }
  ARROW_ASSIGN_OR_RAISE(auto validity, BothValid(args, rows));
  ARROW_ASSIGN_OR_RAISE(const std::shared_ptr<arrow::Buffer> values,
                        arrow::AllocateBuffer(sizeof(T) * rows.length(), rows.pool()));
  auto result = arrow::ArrayData::Make(args[0].type(), rows.length(), {validity, values});
  const auto all = [&](int side) { return args[side].array()->GetValues<T>(1); };
  const auto one = [&](int side) {
    return Repeated<T>{args[side].scalar_as<typename arrow::CTypeTraits<T>::ScalarType>().value};
  };
  ARROW_RETURN_NOT_OK((args[0].is_scalar()   ? Fill<kOperation, T>(one(0), all(1), *result)
                       : args[1].is_scalar() ? Fill<kOperation, T>(all(0), one(1), *result)
                                             : Fill<kOperation, T>(all(0), all(1), *result)));
  return result;
}

template <char kOperation>
Kernel KernelFor(Type::type type) {
  switch (type) {
    case Type::INT8:
      return Compute<kOperation, int8_t>;
    case Type::INT16:
      return Compute<kOperation, int16_t>;
    case Type::INT32:
      return Compute<kOperation, int32_t>;
    case Type::UINT8:
      return Compute<kOperation, uint8_t>;
    case Type::UINT16:
      return Compute<kOperation, uint16_t>;
    case Type::UINT32:
      return Compute<kOperation, uint32_t>;
    case Type::UINT64:
      return Compute<kOperation, uint64_t>;
    default:
      return Compute<kOperation, int64_t>;
  }
}

}  // namespace

Status IntegerOverflow(std::string_view operation, const arrow::DataType& type) {
  const bool widest = type.bit_width() == 64;
  return Status::Invalid(operation, " overflows ", type, "; CAST an operand to ",
                         widest ? "decimal(38, 0) or double" : "bigint");
}

NodePtr IntegerArithmetic(char operation, const NodePtr& left, const NodePtr& right) {
  const Type::type type = left->type->id();
  Kernel kernel = operation == '+'   ? KernelFor<'+'>(type)
                  : operation == '-' ? KernelFor<'-'>(type)
                                     : KernelFor<'*'>(type);
  return Apply(left->type, {left, right}, std::move(kernel), Fails::kOnOverflow);
}

}  // namespace pennon::sql
