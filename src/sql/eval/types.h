// How SQL groups Arrow's types, and which type two values meet in. The rules are Lance's.
#pragma once

#include <cstdint>

#include <arrow/type.h>

#include "sql/eval/node.h"

namespace pennon::sql {

/// Families of types, as bits so that sets of them can be written with `|`.
enum Family : uint16_t {
  kNull = 1 << 0,
  kBoolean = 1 << 1,
  kInteger = 1 << 2,
  kFloat = 1 << 3,
  kDecimal = 1 << 4,
  kString = 1 << 5,
  kBinary = 1 << 6,
  kDate = 1 << 7,
  kTimestamp = 1 << 8,
  kTime = 1 << 9,
  kDuration = 1 << 10,
  kInterval = 1 << 11,
  kList = 1 << 12,
  kStruct = 1 << 13,
  kMap = 1 << 14,
  kOther = 1 << 15,
  kNumber = kInteger | kFloat | kDecimal,
  kMoment = kDate | kTimestamp,
};

/// Whether `type` is in one of `families`. Types that are not plain are `kOther`.
bool Is(const arrow::DataType& type, int families);
inline bool Is(const NodePtr& node, int families) { return Is(*node->type, families); }

/// The type that operators see: without extension, dictionary or view, and no narrow decimal.
TypePtr PlainType(const TypePtr& type);

/// The decimal type that stands for a number type.
std::shared_ptr<arrow::DecimalType> DecimalFor(const TypePtr& number);

/// A decimal type, with `precision` cut to what its width allows.
Result<TypePtr> MakeDecimal(bool wide, int precision, int scale);

/// The type that holds the values of two plain types, as in COALESCE. Null if there is none.
TypePtr CommonType(const TypePtr& a, const TypePtr& b);

/// Whether every value of one plain type has its own equal in the other.
bool IsLossless(const TypePtr& from, const TypePtr& to);

/// The unit of a timestamp, time or duration type.
arrow::TimeUnit::type UnitOf(const arrow::DataType& type);

/// The zone of a timestamp type. Empty if it has none, and for all other types.
const std::string& ZoneOf(const arrow::DataType& type);

}  // namespace pennon::sql
