#include "sql/eval/assignment.h"

#include <array>

#include <arrow/compute/api.h>
#include <arrow/util/string.h>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/conversions.h"
#include "sql/eval/decimal.h"
#include "sql/eval/text.h"
#include "sql/eval/types.h"

namespace pennon::sql {
namespace {

using arrow::Type;
using Text = std::string_view;

constexpr Text kOutOfRange = "it is out of range";
constexpr Text kInexact = "the type cannot hold it exactly";
constexpr Text kNotANumber = "it is not a number that the type can hold";
constexpr Text kUnclearTime = "the zone skips or repeats that time, or it is out of range";
constexpr Text kHasZone =
    "it could mean its own clock or UTC; convert it to UTC, or take its zone away";

Result<Datum> CastTo(const Datum& values, const TypePtr& to, const Rows& rows) {
  if (values.type()->Equals(*to)) return values;
  return FindConversion(values.type(), to)(values, to, rows);
}

/// One value, as a message shows it.
Result<std::string> Shown(const ArrayPtr& value, ExecContext* context) {
  constexpr size_t kMostBytes = 20;
  const arrow::DataType& type = *value->type();
  ARROW_ASSIGN_OR_RAISE(const ScalarPtr scalar, value->GetScalar(0));
  if (Is(type, kString)) return Quoted(TextOf(*scalar));
  if (Is(type, kBinary)) {
    const Text bytes = TextOf(*scalar);
    return "x'" + arrow::HexEncode(bytes.substr(0, kMostBytes)) +
           (bytes.size() > kMostBytes ? "...'" : "'");
  }
  if (Is(type, kDuration))
    return scalar->ToString() + " " + arrow::internal::ToString(UnitOf(type));
  if (!Is(type, kBoolean | kNumber | kMoment | kTime)) return "a value";
  ARROW_ASSIGN_OR_RAISE(const Datum text, CastTo(value, arrow::utf8(), Rows(1, context)));
  ARROW_ASSIGN_OR_RAISE(const ScalarPtr spelled, text.make_array()->GetScalar(0));
  return spelled->is_valid ? std::string(TextOf(*spelled)) : "a value";
}

/// Values on their way to a type, with the checks that refuse one of them.
struct Assignment {
  ArrayPtr values;
  TypePtr to;
  Rows rows;

  Status Refuse(const std::string& shown, Text reason) const {
    return Status::Invalid("cannot store ", shown, " as ", *to, ": ", reason);
  }

  /// Refuses the first value whose flag is false or null. A null's flag must not be true.
  Status Require(const Result<Datum>& flags, Text reason) const {
    ARROW_RETURN_NOT_OK(flags);
    const arrow::BooleanArray kept(flags->array());
    if (kept.true_count() == values->length() - values->null_count()) return Status::OK();
    int64_t row = 0;
    while (values->IsNull(row) || (kept.IsValid(row) && kept.Value(row))) ++row;
    ARROW_ASSIGN_OR_RAISE(const std::string shown, Shown(values->Slice(row, 1), rows.context()));
    return Refuse(shown, reason);
  }

  /// Returns `converted`, unless a value has become null in it.
  Result<Datum> Complete(Result<Datum> converted, Text reason) const {
    if (converted.ok() && converted->null_count() != values->null_count()) {
      ARROW_RETURN_NOT_OK(Require(Call("is_valid", {*converted}, rows), reason));
    }
    return converted;
  }

  /// Arrow's checked cast, which is quick. Where it fails, slower code finds the value.
  Result<Datum> CastQuickly() const {
    return arrow::compute::Cast(values, arrow::compute::CastOptions::Safe(to), rows.context());
  }
};

/// For a CAST that keeps a value or gives null.
Result<Datum> ByCast(const Assignment& given, Text reason) {
  return given.Complete(CastTo(given.values, given.to, given.rows), reason);
}

Result<Datum> CastInRange(const Assignment& given) { return ByCast(given, kOutOfRange); }

/// For a CAST that may round: it has kept a value if the cast back gives that value again.
Result<Datum> ByRoundTrip(const Assignment& given) {
  Datum before = given.values;
  const TypePtr type = before.type();
  if (Is(*type, kInteger) && Is(*given.to, kInteger | kFloat) &&
      given.to->id() != Type::HALF_FLOAT) {
    if (Result<Datum> cast = given.CastQuickly(); cast.ok()) return cast;
  }
  ARROW_ASSIGN_OR_RAISE(Datum after, CastInRange(given));
  if (IsLossless(type, given.to)) return after;
  ARROW_ASSIGN_OR_RAISE(Datum back, CastTo(after, type, given.rows));
  for (Datum* side : {&before, &back}) {
    // Arrow compares neither half floats nor every decimal.
    if (Is(*type, kDecimal)) *side = Retyped(*side, arrow::fixed_size_binary(type->byte_width()));
    if (type->id() == Type::HALF_FLOAT) {
      ARROW_ASSIGN_OR_RAISE(*side, Unchecked(*side, arrow::float32(), given.rows));
    }
  }
  ARROW_RETURN_NOT_OK(
      given.Require(Call("equal", {before, back}, given.rows),
                    Is(*given.to, kBoolean) ? "only 0 and 1 can be stored as bool" : kInexact));
  return after;
}

Result<Datum> Infinities(Datum floats, const Rows& rows) {
  if (floats.type()->id() == Type::HALF_FLOAT) {
    ARROW_ASSIGN_OR_RAISE(floats, Unchecked(floats, arrow::float32(), rows));
  }
  return Call("is_inf", {floats}, rows);
}

/// Returns `floats`, unless a value has become infinite in them. `source` is floats or text.
Result<Datum> WithoutOverflow(const Assignment& given, const Datum& source, Datum floats) {
  ARROW_ASSIGN_OR_RAISE(const Datum after, Infinities(floats, given.rows));
  if (after.array_as<arrow::BooleanArray>()->true_count() == 0) return floats;
  const auto says_inf = [](Text text) { return text.find_first_of("iI") != Text::npos; };
  ARROW_ASSIGN_OR_RAISE(const Datum before,
                        Is(*source.type(), kFloat)
                            ? Infinities(source, given.rows)
                            : (MapRows<bool, Text>(after.type(), {source}, given.rows, says_inf)));
  ARROW_RETURN_NOT_OK(
      given.Require(Call("equal", {before, after}, given.rows), "it overflows the type"));
  return floats;
}

Result<Datum> FloatToFloat(const Assignment& given) {
  ARROW_ASSIGN_OR_RAISE(Datum floats, Unchecked(given.values, given.to, given.rows));
  if (IsLossless(given.values->type(), given.to)) return floats;
  return WithoutOverflow(given, given.values, std::move(floats));
}

/// Of text or a decimal. Only its digits give the nearest float for certain.
Result<Datum> DigitsToFloat(const Assignment& given) {
  Datum text = given.values;
  if (!Is(*text.type(), kString)) {
    ARROW_ASSIGN_OR_RAISE(text, CastTo(text, arrow::large_utf8(), given.rows));
  }
  ARROW_ASSIGN_OR_RAISE(Datum floats,
                        given.Complete(CastTo(text, given.to, given.rows), kNotANumber));
  return WithoutOverflow(given, text, std::move(floats));
}

/// Rounds the digits that a float is written with, so 0.1 gains no binary noise at any scale.
Result<Datum> FloatDigitsToDecimal(const Assignment& given) {
  const auto type = DecimalFor(given.to);
  const auto round = [&](auto value) -> std::optional<Decimal> {
    const std::optional<FloatDigits> shortest = ShortestDigits(value);
    if (!shortest) return std::nullopt;
    return Fit(Shift(shortest->digits, shortest->exponent + type->scale()), *type);
  };
  if (given.values->type_id() == Type::DOUBLE) {
    return given.Complete(MapRows<Decimal, double>(type, {given.values}, given.rows, round),
                          kOutOfRange);
  }
  ARROW_ASSIGN_OR_RAISE(const Datum floats, Unchecked(given.values, arrow::float32(), given.rows));
  return given.Complete(MapRows<Decimal, float>(type, {floats}, given.rows, round), kOutOfRange);
}

Result<Datum> TextToDecimal(const Assignment& given) {
  const auto type = DecimalFor(given.to);
  const auto parse = [&](Text text) -> std::optional<Decimal> {
    const std::optional<WrittenDecimal> written = ParseDecimal(TrimSpace(text));
    if (!written) return std::nullopt;
    const int digits = type->scale() - written->scale;
    const std::optional<Decimal> value = Shift(written->value, digits, Rounding::kDown);
    if (digits < 0 && value != Shift(written->value, digits, Rounding::kUp)) return std::nullopt;
    return Fit(value, *type);
  };
  return given.Complete(MapRows<Decimal, Text>(type, {given.values}, given.rows, parse),
                        kNotANumber);
}

Result<Datum> BytesToBinary(const Assignment& given) {
  if (given.to->id() != Type::FIXED_SIZE_BINARY) return CastInRange(given);
  ARROW_ASSIGN_OR_RAISE(const Datum bytes,
                        Unchecked(given.values, arrow::large_binary(), given.rows));
  const auto fits = [&](Text value) { return std::ssize(value) == given.to->byte_width(); };
  ARROW_RETURN_NOT_OK(given.Require(
      MapRows<bool, Text>(arrow::boolean(), {bytes}, given.rows, fits), "it has another length"));
  return Unchecked(bytes, given.to, given.rows);
}

/// The nanoseconds between two neighbouring values of a temporal type. A date64 holds whole days.
int64_t StepOf(const arrow::DataType& type) {
  return Is(type, kDate) ? kNanosPerDay : NanosPerTick(type);
}

Text TooFineFor(const arrow::DataType& type) {
  return Is(type, kDate) ? "a date cannot hold a time of day"
                         : "the type's unit would drop part of a second";
}

Result<Datum> TemporalToTemporal(const Assignment& given) {
  const arrow::DataType& from = *given.values->type();
  const arrow::DataType& to = *given.to;
  const bool gains_zone = ZoneOf(from).empty() && !ZoneOf(to).empty();
  Datum values = given.values;
  if (Is(to, kDate)) {
    ARROW_ASSIGN_OR_RAISE(values, given.Complete(ToWallClock(values, given.rows), kOutOfRange));
  } else if (!Is(from, kDate) && (!gains_zone || IsUtc(ZoneOf(to)))) {
    if (Result<Datum> cast = given.CastQuickly(); cast.ok()) return cast;
  }
  if (const int64_t period = StepOf(to) / NanosPerTick(from); period > 1) {
    ARROW_ASSIGN_OR_RAISE(const Datum ticks, Ticks(values, given.rows));
    const auto whole = [period](int64_t value) { return value % period == 0; };
    ARROW_RETURN_NOT_OK(given.Require(
        MapRows<bool, int64_t>(arrow::boolean(), {ticks}, given.rows, whole), TooFineFor(to)));
  }
  const TypePtr scaled = gains_zone ? arrow::timestamp(UnitOf(to)) : given.to;
  ARROW_ASSIGN_OR_RAISE(values, given.Complete(CastTo(values, scaled, given.rows), kOutOfRange));
  if (!gains_zone) return values;
  return given.Complete(FromWallClock(values, ZoneOf(to), Unclear::kNull, given.rows),
                        kUnclearTime);
}

Result<Datum> TextToTemporal(const Assignment& given) {
  const arrow::DataType& to = *given.to;
  const bool is_time = Is(to, kTime);
  const std::string& zone = ZoneOf(to);
  const auto parse = [&, step = StepOf(to), tick = NanosPerTick(to)](Text text) -> Result<int64_t> {
    const auto refuse = [&](Text reason) { return given.Refuse(Quoted(text), reason); };
    std::optional<WrittenMoment> moment = is_time ? std::nullopt : ParseMoment(text);
    if (const std::optional<int64_t> time = is_time ? ParseTime(text) : std::nullopt) {
      moment = WrittenMoment{*time};
    }
    if (!moment) {
      return refuse(is_time ? "it is not a time like 12:30:00"
                            : "it is not a date like 2026-07-31 or 2026-07-31 12:30:00");
    }
    if (zone.empty() && moment->offset != 0) return refuse(kHasZone);
    if (moment->nanos % step != 0 || IsFinerThanNanos(text)) return refuse(TooFineFor(to));
    const std::optional<int64_t> ticks = Narrow<int64_t>(moment->nanos / tick);
    if (!ticks) return refuse(kOutOfRange);
    return *ticks;
  };
  ARROW_ASSIGN_OR_RAISE(
      Datum ticks, (MapRows<int64_t, Text>(arrow::int64(), {given.values}, given.rows, parse)));
  if (!zone.empty() && !IsUtc(zone)) return ByCast(given, kUnclearTime);
  if (to.bit_width() == 32) {
    ARROW_ASSIGN_OR_RAISE(ticks, Unchecked(ticks, arrow::int32(), given.rows));
  }
  return Retyped(ticks, given.to);
}

struct Rule {
  int from;
  int to;
  Result<Datum> (*convert)(const Assignment&);
};

constexpr auto kRules = std::to_array<Rule>({
    {kBoolean, kInteger | kFloat, CastInRange},
    {kInteger, kBoolean | kNumber, ByRoundTrip},
    {kFloat, kBoolean | kInteger, ByRoundTrip},
    {kFloat, kFloat, FloatToFloat},
    {kFloat, kDecimal, FloatDigitsToDecimal},
    {kDecimal, kInteger | kDecimal, ByRoundTrip},
    {kDecimal | kString, kFloat, DigitsToFloat},
    {kBoolean | kNumber | kString | kMoment | kTime, kString, CastInRange},
    {kString, kBoolean,
     [](const Assignment& given) { return ByCast(given, "it is not a boolean"); }},
    {kString, kInteger, [](const Assignment& given) { return ByCast(given, kNotANumber); }},
    {kString, kDecimal, TextToDecimal},
    {kString, kMoment | kTime, TextToTemporal},
    {kString | kBinary, kBinary, BytesToBinary},
    {kBinary, kString, [](const Assignment& given) { return ByCast(given, "it is not UTF-8"); }},
    {kMoment, kMoment, TemporalToTemporal},
    {kTime, kTime, TemporalToTemporal},
    {kDuration, kDuration, TemporalToTemporal},
});

/// The rule for two plain types, or the bare reason why there is none.
Result<const Rule*> FindRule(const arrow::DataType& from, const arrow::DataType& to) {
  constexpr int kTemporal = kMoment | kTime | kDuration;
  if (Is(from, kNumber) && Is(to, kTemporal)) {
    return Status::Invalid("a number does not say what it counts; convert it first",
                           Is(to, kMoment) ? ", as SQL's to_timestamp_seconds does" : "");
  }
  if ((Is(from, kTemporal) && Is(to, kNumber)) || (Is(from, kDuration) && Is(to, kString))) {
    return Status::Invalid("its unit would be lost; convert it first, as SQL's ",
                           "date_part('epoch', x) does");
  }
  if (Is(to, kTimestamp) && ZoneOf(to).empty() && !ZoneOf(from).empty() && !IsUtc(ZoneOf(from))) {
    return Status::Invalid(kHasZone);
  }
  const auto* rule = std::ranges::find_if(
      kRules, [&](const Rule& rule) { return Is(from, rule.from) && Is(to, rule.to); });
  if (rule == kRules.end()) return Status::Invalid("they are different kinds of value");
  return rule;
}

}  // namespace

Status CheckAssignable(const TypePtr& from, const TypePtr& to) {
  return In(FindRule(*PlainType(from), *PlainType(to)).status(), "cannot store ", *from, " as ",
            *to);
}

Result<ArrayPtr> Assign(const ArrayPtr& values, const TypePtr& to, ExecContext* context) {
  Assignment given{.to = PlainType(to), .rows = Rows(values->length(), context)};
  ARROW_ASSIGN_OR_RAISE(Datum converted, Unchecked(values, PlainType(values->type()), given.rows));
  given.values = converted.make_array();
  const Result<const Rule*> rule = FindRule(*converted.type(), *given.to);
  if (!rule.ok()) {
    int64_t row = 0;
    while (row + 1 < values->length() && values->IsNull(row)) ++row;
    ARROW_ASSIGN_OR_RAISE(const std::string shown, Shown(given.values->Slice(row, 1), context));
    return given.Refuse(shown + " of type " + values->type()->ToString(), rule.status().message());
  }
  ARROW_ASSIGN_OR_RAISE(converted, (*rule)->convert(given));
  ARROW_ASSIGN_OR_RAISE(converted, Unchecked(converted, to, given.rows));
  return converted.make_array();
}

}  // namespace pennon::sql
