#include "sql/eval/types.h"

#include <algorithm>
#include <limits>

#include <arrow/extension_type.h>
#include <arrow/type_traits.h>

namespace pennon::sql {
namespace {

using arrow::Type;

Family FamilyOf(Type::type id) {
  if (id == Type::NA) return kNull;
  if (id == Type::BOOL) return kBoolean;
  if (arrow::is_integer(id)) return kInteger;
  if (arrow::is_floating(id)) return kFloat;
  if (id == Type::DECIMAL128 || id == Type::DECIMAL256) return kDecimal;
  if (arrow::is_string(id)) return kString;
  if (arrow::is_binary(id) || id == Type::FIXED_SIZE_BINARY) return kBinary;
  if (id == Type::DATE32 || id == Type::DATE64) return kDate;
  if (id == Type::TIMESTAMP) return kTimestamp;
  if (id == Type::TIME32 || id == Type::TIME64) return kTime;
  if (id == Type::DURATION) return kDuration;
  if (id == Type::INTERVAL_MONTH_DAY_NANO) return kInterval;
  if (id == Type::LIST || id == Type::LARGE_LIST || id == Type::FIXED_SIZE_LIST) return kList;
  if (id == Type::STRUCT) return kStruct;
  if (id == Type::MAP) return kMap;
  return kOther;
}

const TypePtr& Wider(const TypePtr& a, const TypePtr& b) {
  return a->bit_width() >= b->bit_width() ? a : b;
}

TypePtr CommonDecimal(const TypePtr& a, const TypePtr& b) {
  const auto x = DecimalFor(a);
  const auto y = DecimalFor(b);
  const int scale = std::max(x->scale(), y->scale());
  const int whole = std::max(x->precision() - x->scale(), y->precision() - y->scale());
  return MakeDecimal(Wider(x, y)->id() == Type::DECIMAL256, whole + scale, scale).ValueOr(nullptr);
}

TypePtr CommonNumber(const TypePtr& a, const TypePtr& b) {
  if (Is(*a, kDecimal) || Is(*b, kDecimal)) return CommonDecimal(a, b);
  if (Is(*a, kFloat) != Is(*b, kFloat)) return Is(*a, kFloat) ? a : b;
  if (arrow::is_signed_integer(*a) == arrow::is_signed_integer(*b)) return Wider(a, b);
  const bool a_signed = arrow::is_signed_integer(*a);
  const int bits = std::max((a_signed ? a : b)->bit_width(), 2 * (a_signed ? b : a)->bit_width());
  if (bits > 64) return CommonDecimal(a, b);
  if (bits == 64) return arrow::int64();
  return bits == 32 ? arrow::int32() : arrow::int16();
}

TypePtr CommonMoment(const TypePtr& a, const TypePtr& b) {
  if (Is(*a, kDate) && Is(*b, kDate)) return Wider(a, b);
  if (Is(*a, kDate) || Is(*b, kDate)) return arrow::timestamp(arrow::TimeUnit::NANO);
  return arrow::timestamp(std::max(UnitOf(*a), UnitOf(*b)), ZoneOf(ZoneOf(*a).empty() ? *b : *a));
}

TypePtr CommonBytes(const TypePtr& a, const TypePtr& b) {
  const bool large = arrow::is_large_binary_like(a->id()) || arrow::is_large_binary_like(b->id());
  if (Is(*a, kString) && Is(*b, kString)) return large ? arrow::large_utf8() : arrow::utf8();
  return large ? arrow::large_binary() : arrow::binary();
}

TypePtr CommonList(const TypePtr& a, const TypePtr& b) {
  const TypePtr item = CommonType(PlainType(a->field(0)->type()), PlainType(b->field(0)->type()));
  if (!item) return nullptr;
  const bool large = a->id() == Type::LARGE_LIST || b->id() == Type::LARGE_LIST;
  return large ? arrow::large_list(item) : arrow::list(item);
}

/// Two structs must have the same names in the same order.
TypePtr CommonStruct(const TypePtr& a, const TypePtr& b) {
  if (a->num_fields() != b->num_fields()) return nullptr;
  arrow::FieldVector fields;
  for (int i = 0; i < a->num_fields(); ++i) {
    const TypePtr type = CommonType(PlainType(a->field(i)->type()), PlainType(b->field(i)->type()));
    if (!type || a->field(i)->name() != b->field(i)->name()) return nullptr;
    fields.push_back(arrow::field(a->field(i)->name(), type));
  }
  return arrow::struct_(fields);
}

/// The bits that a number type has for the magnitude of a whole number.
int MagnitudeBits(const arrow::DataType& type) {
  if (type.id() == Type::HALF_FLOAT) return 11;
  if (type.id() == Type::FLOAT) return std::numeric_limits<float>::digits;
  if (type.id() == Type::DOUBLE) return std::numeric_limits<double>::digits;
  return type.bit_width() - (arrow::is_signed_integer(type) ? 1 : 0);
}

}  // namespace

bool Is(const arrow::DataType& type, int families) { return (FamilyOf(type.id()) & families) != 0; }

TypePtr PlainType(const TypePtr& type) {
  switch (type->id()) {
    case Type::EXTENSION:
      return PlainType(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case Type::DICTIONARY:
      return PlainType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::BINARY_VIEW:
      return arrow::binary();
    case Type::DECIMAL32:
    case Type::DECIMAL64:
      return arrow::decimal128(DecimalFor(type)->precision(), DecimalFor(type)->scale());
    default:
      return type;
  }
}

std::shared_ptr<arrow::DecimalType> DecimalFor(const TypePtr& number) {
  if (arrow::is_decimal(*number)) return std::static_pointer_cast<arrow::DecimalType>(number);
  const auto make = [](int precision, int scale) {
    return std::make_shared<arrow::Decimal128Type>(precision, scale);
  };
  const bool whole = Is(*number, kInteger);
  switch (number->bit_width()) {
    case 8:
      return make(3, 0);
    case 16:
      return whole ? make(5, 0) : make(6, 3);
    case 32:
      return whole ? make(10, 0) : make(14, 7);
    default:
      return whole ? make(20, 0) : make(30, 15);
  }
}

Result<TypePtr> MakeDecimal(bool wide, int precision, int scale) {
  const int most =
      wide ? arrow::Decimal256Type::kMaxPrecision : arrow::Decimal128Type::kMaxPrecision;
  if (scale > most) return Status::Invalid("a decimal cannot have ", scale, " fractional digits");
  return arrow::DecimalType::Make(wide ? Type::DECIMAL256 : Type::DECIMAL128,
                                  std::min(precision, most), scale);
}

TypePtr CommonType(const TypePtr& a, const TypePtr& b) {
  const auto both = [&](int families) { return Is(*a, families) && Is(*b, families); };
  if (Is(*b, kNull) || a->Equals(*b)) return a;
  if (Is(*a, kNull)) return b;
  if (both(kNumber)) return CommonNumber(a, b);
  if (both(kString | kBinary)) return CommonBytes(a, b);
  if (both(kMoment)) return CommonMoment(a, b);
  if (both(kTime) || both(kDuration)) return UnitOf(*a) >= UnitOf(*b) ? a : b;
  if (both(kList)) return CommonList(a, b);
  if (both(kStruct)) return CommonStruct(a, b);
  if (Is(*b, kString)) return CommonType(b, a);
  if (!Is(*a, kString)) return nullptr;
  if (Is(*b, kTimestamp)) return arrow::timestamp(arrow::TimeUnit::NANO, ZoneOf(*b));
  return Is(*b, kDate | kTime) ? b : nullptr;
}

bool IsLossless(const TypePtr& from, const TypePtr& to) {
  if (Is(*from, kNull) || from->Equals(*to)) return true;
  if (Is(*from, kInteger | kDecimal) && Is(*to, kDecimal)) {
    const auto x = DecimalFor(from);
    const auto y = DecimalFor(to);
    return x->scale() <= y->scale() && x->precision() - x->scale() <= y->precision() - y->scale();
  }
  if (Is(*from, kInteger) && Is(*to, kInteger | kFloat)) {
    const bool keeps_sign = arrow::is_unsigned_integer(*from) || !arrow::is_unsigned_integer(*to);
    return keeps_sign && MagnitudeBits(*from) <= MagnitudeBits(*to);
  }
  if (Is(*from, kFloat) && Is(*to, kFloat)) return from->bit_width() <= to->bit_width();
  if (Is(*from, kString)) return arrow::is_base_binary_like(to->id());
  if (Is(*from, kBinary)) return arrow::is_binary(*to);
  return from->id() == Type::DATE32 && to->id() == Type::DATE64;
}

arrow::TimeUnit::type UnitOf(const arrow::DataType& type) {
  if (Is(type, kTimestamp)) return static_cast<const arrow::TimestampType&>(type).unit();
  if (Is(type, kTime)) return static_cast<const arrow::TimeType&>(type).unit();
  return static_cast<const arrow::DurationType&>(type).unit();
}

const std::string& ZoneOf(const arrow::DataType& type) {
  static const std::string kNone;
  return Is(type, kTimestamp) ? static_cast<const arrow::TimestampType&>(type).timezone() : kNone;
}

}  // namespace pennon::sql
