// Precedence climbing. The precedences are those of Lance's parser.
#include "sql/syntax/parser.h"

#include <array>
#include <utility>

#include "sql/syntax/token_cursor.h"

namespace pennon::sql {
namespace {

using Kind = Syntax::Kind;

enum Precedence : uint8_t {
  kNone,
  kOr,
  kAnd,
  kNot,
  kIs,
  kLike,
  kCompare,
  kBitOr,
  kShift,
  kBitAnd,
  kSum,
  kProduct,
  kSuffix
};

constexpr std::string_view kReserved = "and or not in is like ilike between when then else as";
constexpr std::string_view kUnitKeywords = "year month week day hour minute second";

Status TooDeep(size_t offset) {
  return At(offset, Status::Invalid("the expression nests more than ", kMaxDepth, " levels deep"));
}

/// Adds an operand to `parent`.
Status Append(Syntax& parent, Result<Syntax>&& operand) {
  ARROW_RETURN_NOT_OK(operand.status());
  parent.depth = std::max(parent.depth, operand->depth + 1);
  parent.args.push_back(operand.MoveValueUnsafe());
  return parent.depth > kMaxDepth ? TooDeep(parent.offset) : Status::OK();
}

/// Replaces `node` by a new one that has it as its first operand.
Status Wrap(Syntax& node, Kind kind, std::string text, size_t offset) {
  Syntax operand = std::exchange(node, {kind, std::move(text), offset});
  return Append(node, std::move(operand));
}

/// Puts a NOT above `node`. The two were written as one operator, so they are one level.
void Negate(Syntax& node, size_t offset) {
  Syntax operand = std::exchange(node, {Kind::kNot, "", offset});
  node.depth = operand.depth;
  node.args.push_back(std::move(operand));
}

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : in_(std::move(tokens)) {}

  Result<Syntax> Whole() {
    ARROW_ASSIGN_OR_RAISE(Syntax node, Climb(kNone));
    if (in_.Peek().kind != Token::Kind::kEnd) return in_.Expected("an operator or the end");
    return node;
  }

 private:
  struct Operator {
    std::string_view keywords;
    Precedence precedence;
    /// Reads what follows the operator, given a node that holds its left operand.
    Status (Parser::*finish)(Syntax&, Precedence);
    Kind kind = Kind::kCall;
    /// The node's text, if not the keyword.
    std::string_view name;
  };

  static const Operator* FindOperator(std::string_view keyword) {
    static constexpr auto kOperators = std::to_array<Operator>({
        {"or", kOr, &Parser::Chain, Kind::kOr},
        {"and", kAnd, &Parser::Chain, Kind::kAnd},
        {"is", kIs, &Parser::Is, Kind::kIs},
        {"like ilike", kLike, &Parser::Like},
        {"in", kCompare, &Parser::InList, Kind::kIn},
        {"between", kCompare, &Parser::Between, Kind::kBetween},
        {"= ==", kCompare, &Parser::Right, Kind::kComparison, "="},
        {"<> !=", kCompare, &Parser::Right, Kind::kComparison, "<>"},
        {"< <= > >=", kCompare, &Parser::Right, Kind::kComparison},
        {"~ ~* !~ !~* <=>", kCompare, &Parser::Right},
        {"|", kBitOr, &Parser::Right, Kind::kArithmetic},
        {"@> <@", kBitOr, &Parser::Right},
        {"^ << >>", kShift, &Parser::Right, Kind::kArithmetic},
        {"&", kBitAnd, &Parser::Right, Kind::kArithmetic},
        {"+ -", kSum, &Parser::Right, Kind::kArithmetic},
        {"* / %", kProduct, &Parser::Right, Kind::kArithmetic},
        {"||", kProduct, &Parser::Right},
        {"::", kSuffix, &Parser::CastSuffix, Kind::kCast},
        {".", kSuffix, &Parser::Field, Kind::kField},
        {"[", kSuffix, &Parser::Subscript, Kind::kCall, "array_element"},
        {"at", kSuffix, &Parser::TimeZone, Kind::kCall, "at_time_zone"},
        {"-> ->> && similar rlike regexp collate xor", kSuffix, nullptr},
    });
    const auto* found = std::ranges::find_if(
        kOperators, [&](const Operator& op) { return IsOneOf(keyword, op.keywords); });
    return found == kOperators.end() ? nullptr : found;
  }

  /// Reads an expression whose operators all bind more tightly than `floor`.
  Result<Syntax> Climb(Precedence floor) {
    Syntax node{.kind = Kind::kNull, .offset = in_.Peek().offset};
    ARROW_RETURN_NOT_OK(Operand(node));
    ARROW_RETURN_NOT_OK(Operators(node, floor));
    return node;
  }

  /// The same, for an operand of a node that is being read.
  Result<Syntax> Expression(Precedence floor = kNone) {
    if (++open_operations_ > kMaxDepth) return TooDeep(in_.Peek().offset);
    Result<Syntax> node = Climb(floor);
    --open_operations_;
    return node;
  }

  Status Operators(Syntax& node, Precedence floor) {
    while (true) {
      const bool negated =
          in_.Keyword() == "not" && IsOneOf(in_.Keyword(1), "in between like ilike similar rlike");
      const std::string keyword = in_.Keyword(negated ? 1 : 0);
      const Operator* op = FindOperator(keyword);
      if (op == nullptr || op->precedence <= floor) return Status::OK();
      if (op->finish == nullptr) return in_.Unsupported("the operator " + Quoted(keyword));
      if (negated) in_.Take();
      const size_t offset = in_.Take().offset;
      ARROW_RETURN_NOT_OK(
          Wrap(node, op->kind, op->name.empty() ? keyword : std::string(op->name), offset));
      ARROW_RETURN_NOT_OK((this->*op->finish)(node, op->precedence));
      if (negated) Negate(node, offset);
    }
  }

  Status Right(Syntax& node, Precedence precedence) { return Append(node, Expression(precedence)); }

  /// Keeps a run of ANDs or ORs flat, so that its length adds no depth.
  Status Chain(Syntax& node, Precedence precedence) {
    ARROW_RETURN_NOT_OK(Right(node, precedence));
    while (in_.Accept(node.text)) ARROW_RETURN_NOT_OK(Right(node, precedence));
    return Status::OK();
  }

  Status Is(Syntax& node, Precedence precedence) {
    const bool negated = in_.Accept("not");
    if (in_.Accept("distinct")) {
      node.kind = Kind::kCall;
      node.text = "is_distinct_from";
      ARROW_RETURN_NOT_OK(in_.Expect("from"));
      ARROW_RETURN_NOT_OK(Right(node, precedence));
    } else if (IsOneOf(in_.Keyword(), "null unknown true false")) {
      node.text = in_.Keyword() == "unknown" ? "null" : in_.Keyword();
      in_.Take();
    } else {
      return in_.Expected("NULL, TRUE, FALSE or DISTINCT FROM");
    }
    if (negated) Negate(node, node.offset);
    return Status::OK();
  }

  Status Like(Syntax& node, Precedence precedence) {
    ARROW_RETURN_NOT_OK(Right(node, precedence));
    return in_.Accept("escape") ? Right(node, kProduct) : Status::OK();
  }

  Status InList(Syntax& node, Precedence /*precedence*/) {
    ARROW_RETURN_NOT_OK(in_.Expect("("));
    if (in_.Keyword() == ")") return in_.Expected("a value");
    return List(node, ")");
  }

  Status Between(Syntax& node, Precedence precedence) {
    ARROW_RETURN_NOT_OK(Right(node, precedence));
    ARROW_RETURN_NOT_OK(in_.Expect("and"));
    return Right(node, precedence);
  }

  Status CastSuffix(Syntax& node, Precedence /*precedence*/) { return Append(node, Type()); }

  Status TimeZone(Syntax& node, Precedence precedence) {
    ARROW_RETURN_NOT_OK(in_.Expect("time"));
    ARROW_RETURN_NOT_OK(in_.Expect("zone"));
    return Right(node, precedence);
  }

  Status Field(Syntax& node, Precedence /*precedence*/) {
    node.exact = in_.Peek().kind == Token::Kind::kQuotedName;
    if (!node.exact && in_.Peek().kind != Token::Kind::kWord) return in_.Expected("a field name");
    node.offset = in_.Peek().offset;
    node.text = in_.Take().text;
    return Status::OK();
  }

  Status Subscript(Syntax& node, Precedence /*precedence*/) {
    if (in_.Peek().kind == Token::Kind::kString && in_.Keyword(1) == "]") {
      node.kind = Kind::kField;
      node.exact = true;
      node.offset = in_.Peek().offset;
      node.text = in_.Take().text;
    } else {
      ARROW_RETURN_NOT_OK(SliceEnd(node, ":", "1"));
      if (in_.Accept(":")) {
        node.text = "array_slice";
        ARROW_RETURN_NOT_OK(SliceEnd(node, "] :", "-1"));
        if (in_.Accept(":")) ARROW_RETURN_NOT_OK(Append(node, Expression()));
      }
    }
    return in_.Expect("]");
  }

  /// Reads one end of a slice, which is `otherwise` if one of `followers` comes at once.
  Status SliceEnd(Syntax& node, std::string_view followers, const char* otherwise) {
    if (!IsOneOf(in_.Keyword(), followers)) return Append(node, Expression());
    return Append(node, Syntax{Kind::kNumber, otherwise, node.offset});
  }

  /// Reads operands, separated by commas, and the closing bracket.
  Status List(Syntax& node, std::string_view close) {
    if (in_.Accept(close)) return Status::OK();
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    while (in_.Accept(",")) ARROW_RETURN_NOT_OK(Append(node, Expression()));
    return in_.Expect(close);
  }

  /// Fills in `node` from the token that starts an operand.
  Status Start(Syntax& node, Kind kind, std::string text) {
    node.kind = kind;
    node.text = std::move(text);
    in_.Take();
    return Status::OK();
  }

  Status Operand(Syntax& node) {
    const Token& token = in_.Peek();
    switch (token.kind) {
      case Token::Kind::kNumber:
        return Start(node, Kind::kNumber, token.text);
      case Token::Kind::kString:
        node.double_quoted = token.double_quoted;
        return Start(node, Kind::kString, token.text);
      case Token::Kind::kBytes:
        return Start(node, Kind::kBytes, token.text);
      case Token::Kind::kQuotedName:
        node.exact = true;
        return Start(node, Kind::kColumn, token.text);
      case Token::Kind::kWord:
        return Word(node);
      default:
        return Symbol(node);
    }
  }

  Status Symbol(Syntax& node) {
    if (in_.Accept("(")) {
      if (++open_parentheses_ > kMaxDepth) return TooDeep(node.offset);
      ARROW_ASSIGN_OR_RAISE(node, Climb(kNone));
      --open_parentheses_;
      return in_.Keyword() == "," ? in_.Unsupported("a tuple") : in_.Expect(")");
    }
    if (in_.Accept("[")) {
      node.kind = Kind::kCall;
      node.text = "make_array";
      return List(node, "]");
    }
    const std::string sign = in_.Keyword();
    if (sign != "-" && sign != "+") return in_.Expected("a value");
    if (in_.Peek(1).kind == Token::Kind::kNumber && in_.Keyword(2) != "::") {
      in_.Take();
      return Start(node, Kind::kNumber, (sign == "-" ? sign : "") + in_.Peek().text);
    }
    ARROW_RETURN_NOT_OK(Start(node, Kind::kCall, sign));
    return Right(node, kProduct);
  }

  Status Word(Syntax& node) {
    const std::string word = in_.Keyword();
    const std::string next = in_.Keyword(1);
    if (word == "null") return Start(node, Kind::kNull, word);
    if (word == "true" || word == "false") return Start(node, Kind::kBoolean, word);
    if (word == "not") {
      ARROW_RETURN_NOT_OK(Start(node, Kind::kNot, ""));
      return Right(node, kNot);
    }
    if (word == "case") return Case(node);
    if (word == "select" || (word == "exists" && next == "(")) return in_.Unsupported("a subquery");
    if (IsOneOf(word, kReserved)) return in_.Expected("a value");
    if (word == "array" && next == "[") {
      in_.Take();
      return Symbol(node);
    }
    if (word == "interval" && next.empty() && in_.Peek(1).kind != Token::Kind::kEnd) {
      return Interval(node);
    }
    if (in_.Peek(1).kind == Token::Kind::kString ||
        (next == "(" && IsOneOf(word, "timestamp datetime decimal numeric"))) {
      return TypedLiteral(node);
    }
    if (next == "(") return Call(node);
    if (IsOneOf(word, "current_date current_timestamp")) return Start(node, Kind::kCall, word);
    if (std::ranges::count(parameters_, word) > 0) return Start(node, Kind::kParameter, word);
    return Start(node, Kind::kColumn, in_.Peek().text);
  }

  Status Case(Syntax& node) {
    ARROW_RETURN_NOT_OK(Start(node, in_.Keyword(1) == "when" ? Kind::kCase : Kind::kCaseOf, ""));
    if (node.kind == Kind::kCaseOf) ARROW_RETURN_NOT_OK(Append(node, Expression()));
    if (in_.Keyword() != "when") return in_.Expected("'when'");
    while (in_.Accept("when")) {
      ARROW_RETURN_NOT_OK(Append(node, Expression()));
      ARROW_RETURN_NOT_OK(in_.Expect("then"));
      ARROW_RETURN_NOT_OK(Append(node, Expression()));
    }
    ARROW_RETURN_NOT_OK(Append(node, in_.Accept("else") ? Expression() : Syntax{Kind::kNull}));
    return in_.Expect("end");
  }

  Status Interval(Syntax& node) {
    in_.Take();
    ARROW_RETURN_NOT_OK(Start(node, Kind::kInterval, in_.Peek().text));
    std::string unit = in_.Keyword();
    if (unit.ends_with('s')) unit.pop_back();
    if (IsOneOf(unit, kUnitKeywords)) node.text.append(" ").append(in_.Take().text);
    return Status::OK();
  }

  Status TypedLiteral(Syntax& node) {
    node.kind = Kind::kTypedLiteral;
    ARROW_ASSIGN_OR_RAISE(Syntax type, Type());
    if (in_.Peek().kind != Token::Kind::kString) return in_.Expected("a string");
    const Token& value = in_.Take();
    node.args = {{Kind::kString, value.text, value.offset}, std::move(type)};
    return Status::OK();
  }

  Result<Syntax> Type() {
    if (in_.Peek().kind != Token::Kind::kWord) return in_.Expected("a type");
    Syntax type{Kind::kType, in_.Keyword(), in_.Peek().offset};
    in_.Take();
    if (in_.Accept("(")) ARROW_RETURN_NOT_OK(TypeNumbers(type));
    if (IsOneOf(in_.Keyword(), "unsigned precision")) {
      type.text.append(" ").append(LowerAscii(in_.Take().text));
    }
    if (IsOneOf(in_.Keyword(), "with without [")) return in_.Unsupported("this kind of type");
    return type;
  }

  /// Reads the rest of `decimal(5, 2)` after the opening parenthesis.
  Status TypeNumbers(Syntax& type) {
    if (in_.Accept(")")) return Status::OK();
    do {
      if (in_.Peek().kind != Token::Kind::kNumber) return in_.Expected("a count of digits");
      const Token& number = in_.Take();
      type.args.push_back({Kind::kNumber, number.text, number.offset});
    } while (in_.Accept(","));
    return in_.Expect(")");
  }

  Status Call(Syntax& node) {
    ARROW_RETURN_NOT_OK(Start(node, Kind::kCall, in_.Keyword()));
    in_.Take();
    if (IsOneOf(node.text, "cast try_cast safe_cast")) return Cast(node);
    if (node.text == "extract") return Extract(node);
    if (node.text == "position") return Position(node);
    if (node.text == "trim") return Trim(node);
    if (IsOneOf(node.text, "substr substring")) return Substring(node);
    if (node.text == "overlay") return Overlay(node);
    if (TakesLambda(node.text)) return WithLambda(node);
    return List(node, ")");
  }

  /// ARRAY_FILTER(list, name -> body)
  Status WithLambda(Syntax& node) {
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    ARROW_RETURN_NOT_OK(in_.Expect(","));
    if (in_.Peek().kind != Token::Kind::kWord || in_.Keyword(1) != "->") return List(node, ")");
    parameters_.push_back(in_.Keyword());
    Syntax lambda{Kind::kLambda, in_.Keyword(), in_.Peek().offset};
    in_.Take();
    in_.Take();
    ARROW_RETURN_NOT_OK(Append(lambda, Expression()));
    parameters_.pop_back();
    ARROW_RETURN_NOT_OK(Append(node, std::move(lambda)));
    return in_.Expect(")");
  }

  /// OVERLAY(text PLACING part FROM start [FOR count]), or a plain call.
  Status Overlay(Syntax& node) {
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    if (in_.Accept(",")) return List(node, ")");
    for (const char* keyword : {"placing", "from", "for"}) {
      if (!in_.Accept(keyword)) break;
      ARROW_RETURN_NOT_OK(Append(node, Expression()));
    }
    return in_.Expect(")");
  }

  /// CAST(value AS type)
  Status Cast(Syntax& node) {
    node.kind = node.text == "cast" ? Kind::kCast : Kind::kTryCast;
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    ARROW_RETURN_NOT_OK(in_.Expect("as"));
    ARROW_RETURN_NOT_OK(Append(node, Type()));
    return in_.Expect(")");
  }

  /// EXTRACT(part FROM value)
  Status Extract(Syntax& node) {
    node.text = "date_part";
    const Token& part = in_.Take();
    ARROW_RETURN_NOT_OK(Append(node, Syntax{Kind::kString, part.text, part.offset}));
    ARROW_RETURN_NOT_OK(in_.Expect("from"));
    return List(node, ")");
  }

  /// POSITION(part IN text)
  Status Position(Syntax& node) {
    ARROW_RETURN_NOT_OK(Right(node, kCompare));
    if (in_.Accept(",")) return List(node, ")");
    ARROW_RETURN_NOT_OK(in_.Expect("in"));
    ARROW_RETURN_NOT_OK(List(node, ")"));
    std::ranges::reverse(node.args);
    return Status::OK();
  }

  /// TRIM([BOTH | LEADING | TRAILING] [characters FROM] text), or a plain call.
  Status Trim(Syntax& node) {
    if (in_.Accept("leading")) {
      node.text = "ltrim";
    } else if (in_.Accept("trailing")) {
      node.text = "rtrim";
    } else {
      in_.Accept("both");
    }
    if (in_.Accept("from")) return List(node, ")");
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    if (!in_.Accept("from")) return in_.Accept(",") ? List(node, ")") : in_.Expect(")");
    ARROW_RETURN_NOT_OK(List(node, ")"));
    std::ranges::reverse(node.args);
    return Status::OK();
  }

  /// SUBSTRING(text FROM start [FOR count]), or a plain call.
  Status Substring(Syntax& node) {
    ARROW_RETURN_NOT_OK(Append(node, Expression()));
    if (in_.Accept(",")) return List(node, ")");
    if (in_.Accept("from")) {
      ARROW_RETURN_NOT_OK(Append(node, Expression()));
    } else if (in_.Keyword() == "for") {
      ARROW_RETURN_NOT_OK(Append(node, Syntax{Kind::kNumber, "1", node.offset}));
    }
    if (in_.Accept("for")) ARROW_RETURN_NOT_OK(Append(node, Expression()));
    return in_.Expect(")");
  }

  TokenCursor in_;
  /// Those of the lambdas that are being read.
  std::vector<std::string> parameters_;
  int open_operations_ = 0;
  int open_parentheses_ = 0;
};

}  // namespace

bool TakesLambda(std::string_view function) {
  return IsOneOf(function,
                 "array_transform list_transform array_filter list_filter array_first list_first "
                 "array_any_match list_any_match any_match");
}

Result<Syntax> Parse(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(std::vector<Token> tokens, Tokenize(text));
  return Parser(std::move(tokens)).Whole();
}

}  // namespace pennon::sql
