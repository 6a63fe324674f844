#include "sql/eval/decimal.h"

#include <cmath>
#include <cstdlib>

namespace pennon::sql {
namespace {

constexpr int kMaxDigits = arrow::Decimal256Type::kMaxPrecision;

/// More than any decimal holds, and so far below 2^255 that two such values can be added.
constexpr double kLimit = 2e76;

}  // namespace

std::optional<Decimal> CheckedMultiply(const Decimal& a, const Decimal& b) {
  const bool small = a.FitsInPrecision(kMaxDigits / 2) && b.FitsInPrecision(kMaxDigits / 2);
  if (!small && std::abs(a.ToDouble(0) * b.ToDouble(0)) > kLimit) return std::nullopt;
  return a * b;
}

std::pair<Decimal, Decimal> Divide(const Decimal& a, const Decimal& b) {
  const auto divided = a.Divide(b).ValueUnsafe();
  const Decimal divisor = Decimal::Abs(b);
  if (divisor <= UINT32_MAX) return divided;  // Short division is right.
  const Decimal& rest = divided.second;
  const bool right = Decimal::Abs(rest) < divisor && (rest == 0 || rest.Sign() == a.Sign()) &&
                     CheckedMultiply(divided.first, b) == Decimal(a + -rest);
  if (right) return divided;
  // Long division, one bit at a time.
  Decimal quotient;
  Decimal remainder;
  const auto words = Decimal::Abs(a).little_endian_array();
  for (int bit = Decimal::kBitWidth - 1; bit >= 0; --bit) {
    quotient <<= 1;
    remainder <<= 1;
    remainder += words[bit / 64] >> bit % 64 & 1;
    if (remainder < divisor) continue;
    remainder -= divisor;
    quotient += 1;
  }
  return {quotient * (a.Sign() * b.Sign()), remainder * a.Sign()};
}

std::optional<Decimal> Shift(const Decimal& value, int64_t digits, Rounding rounding) {
  if (digits == 0 || value == 0) return value;
  if (digits > kMaxDigits) return std::nullopt;
  if (digits > 0) {
    return CheckedMultiply(value, Decimal::GetScaleMultiplier(static_cast<int>(digits)));
  }
  Decimal quotient;
  Decimal remainder = value;
  bool half = false;
  if (digits >= -kMaxDigits) {
    const Decimal divisor = Decimal::GetScaleMultiplier(static_cast<int>(-digits));
    std::tie(quotient, remainder) = Divide(value, divisor);
    half = Decimal::Abs(remainder) * 2 >= divisor;
  }
  const bool away = (rounding == Rounding::kHalfAwayFromZero && half) ||
                    (rounding == Rounding::kDown && remainder < 0) ||
                    (rounding == Rounding::kUp && remainder > 0);
  return away ? Decimal(quotient + value.Sign()) : quotient;
}

std::optional<Decimal> Fit(const std::optional<Decimal>& value, const arrow::DecimalType& type) {
  return value && value->FitsInPrecision(type.precision()) ? value : std::nullopt;
}

double PowerOfTen(int exponent) { return __builtin_powi(10, exponent); }

double DecimalToDouble(const Decimal& value, int scale) {
  if (!value.FitsInPrecision(arrow::Decimal128Type::kMaxPrecision)) {
    return value.ToDouble(0) / PowerOfTen(scale);
  }
  const auto words = value.little_endian_array();
  const auto whole = static_cast<__int128_t>(__uint128_t{words[1]} << 64 | words[0]);
  return static_cast<double>(whole) / PowerOfTen(scale);
}

std::optional<Decimal> DecimalFromDouble(double value, int scale) {
  const double whole = std::round(value * PowerOfTen(scale));
  if (std::abs(whole) < 0x1p63) return Decimal(static_cast<int64_t>(whole));
  const Result<Decimal> large = Decimal::FromReal(whole, kMaxDigits, 0);
  return large.ok() ? std::optional(*large) : std::nullopt;
}

std::optional<WrittenDecimal> ParseDecimal(std::string_view text) {
  // Arrow does not check for an overflow, so keep it from long numbers and large exponents.
  const size_t mark = text.find_first_of("eE");
  if (mark != std::string_view::npos && text.size() - mark > 4) return std::nullopt;
  WrittenDecimal parsed;
  if (!Decimal::FromString(text, &parsed.value, &parsed.precision, &parsed.scale).ok() ||
      parsed.precision > kMaxDigits) {
    return std::nullopt;
  }
  return parsed;
}

}  // namespace pennon::sql
