// Casts to any of Arrow's types, which are spelled as in DataFusion: `FixedSizeList(4, Float32)`.
#include <algorithm>
#include <array>

#include <arrow/api.h>

#include "sql/eval/calendar.h"
#include "sql/eval/cast.h"
#include "sql/eval/text.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"
#include "sql/nested/lists.h"
#include "sql/syntax/token_cursor.h"

namespace pennon::sql {
namespace {

using FieldPtr = std::shared_ptr<arrow::Field>;

struct SimpleType {
  std::string_view name;
  const TypePtr& (*type)();
};

constexpr auto kSimpleTypes = std::to_array<SimpleType>({
    {"null", arrow::null},
    {"boolean", arrow::boolean},
    {"int8", arrow::int8},
    {"int16", arrow::int16},
    {"int32", arrow::int32},
    {"int64", arrow::int64},
    {"uint8", arrow::uint8},
    {"uint16", arrow::uint16},
    {"uint32", arrow::uint32},
    {"uint64", arrow::uint64},
    {"float16", arrow::float16},
    {"float32", arrow::float32},
    {"float64", arrow::float64},
    {"utf8", arrow::utf8},
    {"largeutf8", arrow::large_utf8},
    {"utf8view", arrow::utf8_view},
    {"binary", arrow::binary},
    {"largebinary", arrow::large_binary},
    {"binaryview", arrow::binary_view},
    {"date32", arrow::date32},
    {"date64", arrow::date64},
});

/// Names ignore case.
class ArrowTypeParser {
 public:
  static Result<TypePtr> Parse(std::string_view text) {
    ARROW_ASSIGN_OR_RAISE(std::vector<Token> tokens, Tokenize(text));
    ArrowTypeParser parser(std::move(tokens));
    ARROW_ASSIGN_OR_RAISE(TypePtr type, parser.Type(1));
    if (parser.in_.Peek().kind != Token::Kind::kEnd) return parser.in_.Expected("the end");
    return type;
  }

 private:
  explicit ArrowTypeParser(std::vector<Token> tokens) : in_(std::move(tokens)) {}

  /// Fixed sizes around this type put `copies` values of it in each row.
  Result<TypePtr> Type(int64_t copies) {
    constexpr int kDeepest = 32;
    const std::string name = in_.Keyword();
    if (const auto* simple = std::ranges::find(kSimpleTypes, name, &SimpleType::name);
        simple != kSimpleTypes.end()) {
      in_.Take();
      return simple->type();
    }
    if (in_.Keyword(1) != "(") return in_.Expected("a type such as Int32 or List(Utf8)");
    if (++depth_ > kDeepest)
      return Status::Invalid("it nests more than ", kDeepest, " levels deep");
    const std::string written = in_.Take().text;
    in_.Take();
    ARROW_ASSIGN_OR_RAISE(TypePtr type, WithParameters(name, copies));
    if (!type) return Status::NotImplemented(Quoted(written), " is not supported");
    ARROW_RETURN_NOT_OK(in_.Expect(")"));
    --depth_;
    return type;
  }

  /// Reads what stands between the parentheses. Gives null for an unknown name.
  Result<TypePtr> WithParameters(const std::string& name, int64_t copies) {
    if (IsOneOf(name, "list largelist")) {
      ARROW_ASSIGN_OR_RAISE(const FieldPtr item, Item(copies));
      return name == "list" ? arrow::list(item) : arrow::large_list(item);
    }
    if (IsOneOf(name, "fixedsizelist fixedsizebinary")) {
      ARROW_ASSIGN_OR_RAISE(const int32_t size, Number(1, kMostMadeItems / copies));
      if (name == "fixedsizebinary") return arrow::fixed_size_binary(size);
      if (!in_.Accept("x")) ARROW_RETURN_NOT_OK(in_.Expect(","));
      ARROW_ASSIGN_OR_RAISE(const FieldPtr item, Item(copies * size));
      return arrow::fixed_size_list(item, size);
    }
    if (name == "struct") return Struct(copies);
    if (name == "dictionary") return Dictionary(copies);
    if (IsOneOf(name, "timestamp time32 time64 duration")) return Temporal(name);
    if (name == "decimal32") return DecimalOf(arrow::Type::DECIMAL32);
    if (name == "decimal64") return DecimalOf(arrow::Type::DECIMAL64);
    if (name == "decimal128") return DecimalOf(arrow::Type::DECIMAL128);
    if (name == "decimal256") return DecimalOf(arrow::Type::DECIMAL256);
    return TypePtr();
  }

  Result<int32_t> Number(int64_t least, int64_t most) {
    const bool negative = in_.Accept("-");
    auto number =
        in_.Peek().kind == Token::Kind::kNumber ? ParseInteger(in_.Peek().text) : std::nullopt;
    if (number && negative) number = -*number;
    if (!number || *number < least || *number > most) {
      return in_.Expected(std::string("a number from ") + std::to_string(least) + " to " +
                          std::to_string(most));
    }
    in_.Take();
    return static_cast<int32_t>(*number);
  }

  Result<std::string> String() {
    if (in_.Peek().kind != Token::Kind::kString) return in_.Expected("a name in quotes");
    return in_.Take().text;
  }

  Result<FieldPtr> Field(std::string name, int64_t copies) {
    const bool required = in_.Accept("non");
    if (required) {
      ARROW_RETURN_NOT_OK(in_.Expect("-"));
      ARROW_RETURN_NOT_OK(in_.Expect("null"));
    }
    in_.Accept("nullable");
    ARROW_ASSIGN_OR_RAISE(TypePtr type, Type(copies));
    return arrow::field(std::move(name), std::move(type), !required);
  }

  /// As in `non-null Int32, field: 'element'`.
  Result<FieldPtr> Item(int64_t copies) {
    ARROW_ASSIGN_OR_RAISE(FieldPtr item, Field("item", copies));
    if (!in_.Accept(",")) return item;
    ARROW_RETURN_NOT_OK(in_.Expect("field"));
    ARROW_RETURN_NOT_OK(in_.Expect(":"));
    ARROW_ASSIGN_OR_RAISE(const std::string name, String());
    return item->WithName(name);
  }

  /// As in `"x": Int32, "y": Utf8`.
  Result<TypePtr> Struct(int64_t copies) {
    arrow::FieldVector fields;
    do {
      ARROW_ASSIGN_OR_RAISE(std::string name, String());
      ARROW_RETURN_NOT_OK(in_.Expect(":"));
      ARROW_RETURN_NOT_OK(Field(std::move(name), copies).Value(&fields.emplace_back()));
    } while (in_.Accept(","));
    return arrow::struct_(fields);
  }

  Result<TypePtr> Dictionary(int64_t copies) {
    ARROW_ASSIGN_OR_RAISE(const TypePtr index, Type(copies));
    ARROW_RETURN_NOT_OK(in_.Expect(","));
    ARROW_ASSIGN_OR_RAISE(const TypePtr value, Type(copies));
    if (!arrow::is_integer(*index)) return Status::Invalid("a dictionary's indices are integers");
    const arrow::Type::type id = value->id();
    if (!arrow::is_base_binary_like(id) && !arrow::is_primitive(id) &&
        !arrow::is_fixed_size_binary(id)) {
      return Status::NotImplemented("a dictionary of ", *value, " is not supported");
    }
    return arrow::dictionary(index, value);
  }

  Result<TypePtr> DecimalOf(arrow::Type::type id) {
    constexpr int kMostDigits = arrow::Decimal256Type::kMaxPrecision;
    ARROW_ASSIGN_OR_RAISE(const int32_t precision, Number(1, kMostDigits));
    ARROW_RETURN_NOT_OK(in_.Expect(","));
    ARROW_ASSIGN_OR_RAISE(const int32_t scale, Number(-precision, precision));
    return arrow::DecimalType::Make(id, precision, scale);
  }

  /// A unit, and for a timestamp perhaps `"zone"`, `Some("zone")` or `None`.
  Result<TypePtr> Temporal(const std::string& name) {
    constexpr auto kUnits = std::to_array<std::string_view>(
        {"s second", "ms millisecond", "us µs microsecond", "ns nanosecond"});
    const auto* found =
        std::ranges::find_if(kUnits, [&](auto words) { return IsOneOf(in_.Keyword(), words); });
    if (found == kUnits.end()) return in_.Expected("s, ms, us or ns");
    in_.Take();
    const auto unit = static_cast<arrow::TimeUnit::type>(found - kUnits.begin());
    if (name == "duration") return arrow::duration(unit);
    if (name != "timestamp") {
      const bool coarse = unit < arrow::TimeUnit::MICRO;
      if (coarse == (name == "time32")) return coarse ? arrow::time32(unit) : arrow::time64(unit);
      return Status::Invalid("Time32 counts s or ms, and Time64 us or ns");
    }
    if (!in_.Accept(",") || in_.Accept("none")) return arrow::timestamp(unit);
    const bool wrapped = in_.Accept("some");
    if (wrapped) ARROW_RETURN_NOT_OK(in_.Expect("("));
    ARROW_ASSIGN_OR_RAISE(const std::string zone, String());
    if (wrapped) ARROW_RETURN_NOT_OK(in_.Expect(")"));
    ARROW_RETURN_NOT_OK(CheckZone(zone));
    return arrow::timestamp(unit, zone);
  }

  TokenCursor in_;
  int depth_ = 0;
};

template <OnBadValue kOnBadValue>
Result<NodePtr> ArrowCast(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto text, ConstantText(args[1], "the type"));
  if (!text) return Status::Invalid("the type is NULL");
  const Result<TypePtr> type = ArrowTypeParser::Parse(*text);
  // The place of the mistake is within the string, and means nothing in the expression.
  if (!type.ok()) return In(type.status().WithDetail(nullptr), "the type ", Quoted(*text));
  return Cast(args[0], *type, kOnBadValue);
}

template <OnBadValue kOnBadValue>
Result<NodePtr> CastLike(const Nodes& args) {
  return Cast(args[0], args[1]->type, kOnBadValue);
}

constexpr auto kTypeFunctions = std::to_array<Function>({
    {"arrow_cast", 2, 2, ArrowCast<OnBadValue::kFail>},
    {"arrow_try_cast", 2, 2, ArrowCast<OnBadValue::kNull>},
    {"cast_to_type", 2, 2, CastLike<OnBadValue::kFail>},
    {"try_cast_to_type", 2, 2, CastLike<OnBadValue::kNull>},
});

}  // namespace

std::span<const Function> TypeFunctions() { return kTypeFunctions; }

}  // namespace pennon::sql
