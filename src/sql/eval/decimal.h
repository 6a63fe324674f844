// Checked arithmetic on the unscaled values of decimals. No result means an overflow.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <arrow/type_fwd.h>

#include "sql/eval/row_wise.h"

namespace pennon::sql {

enum class Rounding : uint8_t { kHalfAwayFromZero, kTowardZero, kDown, kUp };

std::optional<Decimal> CheckedMultiply(const Decimal& a, const Decimal& b);

/// The quotient, rounded toward zero, and the remainder. `b` is not zero. Arrow's own division is
/// wrong for some long numbers, such as (2^64 - 1) * 10^20 by 10^20.
std::pair<Decimal, Decimal> Divide(const Decimal& a, const Decimal& b);

/// Multiplies by ten to the power of `digits`, which may be negative.
std::optional<Decimal> Shift(const Decimal& value, int64_t digits,
                             Rounding rounding = Rounding::kHalfAwayFromZero);

/// `value`, if it has no more digits than `type` allows.
std::optional<Decimal> Fit(const std::optional<Decimal>& value, const arrow::DecimalType& type);

/// Ten to the power of `exponent` by repeated multiplication, which rounds as Lance does.
double PowerOfTen(int exponent);

double DecimalToDouble(const Decimal& value, int scale);
std::optional<Decimal> DecimalFromDouble(double value, int scale);

/// A decimal as it was written.
struct WrittenDecimal {
  Decimal value;
  int precision = 0;
  int scale = 0;
};

std::optional<WrittenDecimal> ParseDecimal(std::string_view text);

}  // namespace pennon::sql
