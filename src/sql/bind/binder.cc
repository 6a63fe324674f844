#include "sql/bind/binder.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <span>
#include <utility>

#include <arrow/api.h>

#include "sql/bind/assigned_times.h"
#include "sql/bind/clock.h"
#include "sql/bind/literals.h"
#include "sql/diagnostics.h"
#include "sql/eval/arithmetic.h"
#include "sql/eval/cast.h"
#include "sql/eval/compare.h"
#include "sql/eval/logic.h"
#include "sql/eval/types.h"
#include "sql/functions/registry.h"
#include "sql/json/values.h"
#include "sql/nested/fields.h"
#include "sql/nested/lambdas.h"

namespace pennon::sql {
namespace {

using Kind = Syntax::Kind;

/// Lance gives a number the type of the column beside it, but only in the outermost operation or
/// below AND, OR, NOT and IS. So `f = 0.1` finds the float32 0.1, and `i + 1` keeps the type of
/// `i`.
enum class Level : bool { kOuter, kInner };

bool IsColumn(const Syntax& syntax) {
  return syntax.kind == Kind::kColumn || (syntax.kind == Kind::kField && IsColumn(syntax.args[0]));
}

/// Whether it is a number, or arithmetic on nothing but numbers. A float has no bits to shift.
bool IsNumeric(const Syntax& syntax) {
  return syntax.kind == Kind::kNumber ||
         (syntax.kind == Kind::kArithmetic && !IsBitOperator(syntax.text[0]) &&
          std::ranges::all_of(syntax.args, IsNumeric));
}

bool IsColumnEqualsLiteral(const Syntax& syntax) {
  return syntax.kind == Kind::kComparison && syntax.text == "=" && IsColumn(syntax.args[0]) &&
         (syntax.args[1].kind == Kind::kNumber || syntax.args[1].kind == Kind::kString);
}

Comparison ComparisonOf(std::string_view symbol) {
  if (symbol == "=") return Comparison::kEqual;
  if (symbol == "<>") return Comparison::kNotEqual;
  if (symbol == "<") return Comparison::kLess;
  if (symbol == "<=") return Comparison::kLessEqual;
  return symbol == ">" ? Comparison::kGreater : Comparison::kGreaterEqual;
}

std::string InBackticks(std::string_view name) {
  std::string spelled = "`";
  for (const char c : name) spelled.append(c == '`' ? 2 : 1, c);
  return spelled + '`';
}

/// How SQL spells the column, or the field like `point.x`, that is exactly `name`. Empty if there
/// is none.
std::string SpellingOfColumn(const std::string& name, const arrow::Schema& schema) {
  if (!schema.GetAllFieldIndices(name).empty()) return InBackticks(name);
  std::shared_ptr<arrow::Field> field;
  std::string spelled;
  for (const auto part : std::views::split(name, '.')) {
    const std::string step(part.begin(), part.end());
    const auto* parent = field ? dynamic_cast<arrow::StructType*>(field->type().get()) : nullptr;
    if (field && parent == nullptr) return "";
    field = field ? parent->GetFieldByName(step) : schema.GetFieldByName(step);
    if (!field) return "";
    spelled.append(spelled.empty() ? "" : ".").append(InBackticks(step));
  }
  return spelled;
}

/// Ties the errors of binding a node, and later of evaluating it, to `syntax`.
Result<NodePtr> PlacedAt(const Syntax& syntax, const Result<NodePtr>& node) {
  if (!node.ok()) return At(syntax.offset, node.status());
  return Placed(*node, syntax.offset);
}

/// `nodes` are bound from `list`, and are the operands of one operation.
Nodes WithZonedClocks(const std::vector<Syntax>& list, Nodes nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = WithZoneIfClock(list[i], nodes[i], nodes);
  return nodes;
}

class Binder {
 public:
  explicit Binder(const arrow::Schema& schema, TypePtr column = nullptr)
      : schema_(schema), column_(std::move(column)) {}

  Result<NodePtr> Value(const Syntax& syntax, Level level = Level::kInner) {
    return PlacedAt(syntax, Dispatch(syntax, level));
  }

  Result<NodePtr> Condition(const Syntax& syntax, Level level) {
    if (syntax.kind == Kind::kCall && syntax.text == "regexp_match") {
      // As in Lance, this asks whether there is a match, and is never null.
      ARROW_ASSIGN_OR_RAISE(const Nodes args, Values(syntax.args));
      ARROW_ASSIGN_OR_RAISE(const NodePtr test, PlacedAt(syntax, BindCall("regexp_like", args)));
      return IsTrue(test);
    }
    const TypePtr column = std::exchange(column_, nullptr);
    ARROW_ASSIGN_OR_RAISE(const NodePtr value, Value(syntax, level));
    column_ = column;
    return PlacedAt(syntax, AsCondition(value));
  }

  std::vector<ColumnInput> TakeInputs() { return std::move(inputs_); }

 private:
  arrow::TimeUnit::type BareUnit() const {
    return in_call_ ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
  }

  Level WhenLevel() const { return in_call_ ? Level::kInner : Level::kOuter; }

  Result<NodePtr> Dispatch(const Syntax& syntax, Level level) {
    switch (syntax.kind) {
      case Kind::kColumn:
      case Kind::kField:
        return IsColumn(syntax) && !LeadsIntoMap(syntax) ? Column(syntax) : Field(syntax);
      case Kind::kParameter:
        return parameters_.at(syntax.text);
      case Kind::kCast:
      case Kind::kTryCast:
        return CastTo(syntax);
      case Kind::kAnd:
        return Conjunction(syntax, level);
      case Kind::kOr:
        return Disjunction(syntax, level);
      case Kind::kNot:
        return Condition(syntax.args[0], level).Map(Not);
      case Kind::kIs:
        return Test(syntax, level);
      case Kind::kComparison:
        return Relation(syntax, level);
      case Kind::kArithmetic:
        return Operation(syntax, level);
      case Kind::kIn:
        return Membership(syntax, level);
      case Kind::kBetween:
        return Between(syntax, level);
      case Kind::kCase:
      case Kind::kCaseOf:
        return Choice(syntax);
      case Kind::kCall:
        return Function(syntax, level);
      default:
        if (syntax.double_quoted) ARROW_RETURN_NOT_OK(CheckNamesNoColumn(syntax.text));
        return BindLiteral(syntax, LiteralUnitFor(column_, syntax, BareUnit()));
    }
  }

  /// Standard SQL reads "name" as a column and Lance as a string, so neither reading is safe.
  Status CheckNamesNoColumn(const std::string& text) const {
    const std::string column = SpellingOfColumn(text, schema_);
    if (column.empty()) return Status::OK();
    return Status::Invalid("double quotes make a string, but this is the name of a column; write ",
                           column, " for the column, or use single quotes for the string");
  }

  Result<Nodes> Values(const std::vector<Syntax>& list) {
    Nodes nodes(list.size());
    for (size_t i = 0; i < list.size(); ++i) ARROW_RETURN_NOT_OK(Value(list[i]).Value(&nodes[i]));
    return WithZonedClocks(list, std::move(nodes));
  }

  /// The field that a column or a chain of struct fields names. Adds its names to `path`.
  Result<std::shared_ptr<arrow::Field>> Resolve(const Syntax& syntax, ColumnPath& path) const {
    Result<std::shared_ptr<arrow::Field>> field;
    if (syntax.kind == Kind::kColumn) {
      // The schema's index spares a wide table a search for each name.
      const auto named = schema_.GetFieldByName(syntax.text);
      field = named ? named : FindField(syntax.text, syntax.exact, schema_.fields());
    } else {
      ARROW_ASSIGN_OR_RAISE(const auto parent, Resolve(syntax.args[0], path));
      field = FindField(syntax.text, syntax.exact, *parent->type());
    }
    ARROW_RETURN_NOT_OK(At(syntax.offset, field.status()));
    path.push_back((*field)->name());
    return field;
  }

  /// Whether a chain of fields has the key of a map among them.
  bool LeadsIntoMap(const Syntax& syntax) const {
    if (syntax.kind != Kind::kField) return false;
    ColumnPath path;
    const auto parent = Resolve(syntax.args[0], path);
    return parent.ok() ? Is(*PlainType((*parent)->type()), kMap) : LeadsIntoMap(syntax.args[0]);
  }

  Result<NodePtr> Column(const Syntax& syntax) {
    ColumnPath path;
    ARROW_ASSIGN_OR_RAISE(const auto field, Resolve(syntax, path));
    NodePtr& node = columns_[path];
    if (!node) {
      inputs_.push_back({std::move(path), Input(field->type())});
      node = AsDeclaredBy(*field, inputs_.back().node);
    }
    return node;
  }

  /// A field of a struct that is computed, as in `points[1].x`, or a value of a map.
  Result<NodePtr> Field(const Syntax& syntax) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr parent, Value(syntax.args[0]));
    return FieldOf(parent, syntax.text, syntax.exact);
  }

  Result<NodePtr> CastTo(const Syntax& syntax) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr value, Value(syntax.args[0]));
    ARROW_ASSIGN_OR_RAISE(const TypePtr type, BindType(syntax.args[1], BareUnit()));
    return CastFor(column_, value, type,
                   syntax.kind == Kind::kCast ? OnBadValue::kFail : OnBadValue::kNull);
  }

  Result<NodePtr> Conjunction(const Syntax& syntax, Level level) {
    Nodes terms;
    for (const Syntax& term : syntax.args) {
      ARROW_RETURN_NOT_OK(Condition(term, level).Value(&terms.emplace_back()));
    }
    return And(std::move(terms));
  }

  /// Binds `x = 1 OR x = 2` as `x IN (1, 2)`, so that a long chain costs one lookup a row.
  Result<NodePtr> Disjunction(const Syntax& syntax, Level level) {
    struct Group {
      size_t position = 0;
      Nodes items;
    };
    std::map<NodePtr, Group> groups;
    Nodes terms;
    for (const Syntax& term : syntax.args) {
      ARROW_ASSIGN_OR_RAISE(NodePtr node, Condition(term, level));
      if (IsColumnEqualsLiteral(term) && !node->can_fail) {
        ARROW_ASSIGN_OR_RAISE(const Nodes sides, Comparands(term, level));
        Group& group = groups[sides[0]];
        group.items.push_back(sides[1]);
        if (group.items.size() > 1) continue;
        group.position = terms.size();
      }
      terms.push_back(std::move(node));
    }
    for (const auto& [column, group] : groups) {
      if (group.items.size() == 1) continue;
      ARROW_RETURN_NOT_OK(InList(column, group.items).Value(&terms[group.position]));
    }
    return Or(std::move(terms));
  }

  Result<NodePtr> Test(const Syntax& syntax, Level level) {
    if (syntax.text == "null") return Value(syntax.args[0], level).Map(IsNull);
    ARROW_ASSIGN_OR_RAISE(const NodePtr condition, Condition(syntax.args[0], level));
    return IsTrue(syntax.text == "true" ? condition : Not(condition));
  }

  /// Binds what `IsNumeric` accepts, with each number in `type` if it fits.
  static Result<NodePtr> NumbersAs(const Syntax& syntax, const TypePtr& type) {
    if (syntax.kind == Kind::kNumber) return NumberAs(syntax.text, type);
    ARROW_ASSIGN_OR_RAISE(const NodePtr left, NumbersAs(syntax.args[0], type));
    ARROW_ASSIGN_OR_RAISE(const NodePtr right, NumbersAs(syntax.args[1], type));
    return PlacedAt(syntax, Arithmetic(syntax.text[0], left, right));
  }

  /// Binds `syntax` to be compared with `other`, which is bound to `node`.
  Result<NodePtr> Comparand(const Syntax& syntax, const Syntax& other, const NodePtr& node,
                            Level level) {
    const TypePtr type = PlainType(node->type);
    if (Is(*type, kDecimal) && syntax.kind == Kind::kNumber) return ExactNumber(syntax.text);
    const bool adapts = level == Level::kOuter && IsColumn(other) && IsNumeric(syntax);
    return adapts && Is(*type, kFloat | kDecimal) ? NumbersAs(syntax, type) : Value(syntax);
  }

  /// The first operand of `syntax`, and the others, which it is compared with.
  Result<Nodes> Comparands(const Syntax& syntax, Level level) {
    const std::vector<Syntax>& args = syntax.args;
    const size_t lead = args.size() == 2 && args[0].kind == Kind::kNumber ? 1 : 0;
    Nodes nodes(args.size());
    ARROW_RETURN_NOT_OK(Value(args[lead]).Value(&nodes[lead]));
    for (size_t i = 0; i < args.size(); ++i) {
      if (i == lead) continue;
      ARROW_RETURN_NOT_OK(Comparand(args[i], args[lead], nodes[lead], level).Value(&nodes[i]));
    }
    return WithZonedClocks(args, std::move(nodes));
  }

  Result<NodePtr> Relation(const Syntax& syntax, Level level) {
    const Syntax& right = syntax.args[1];
    if (syntax.text == "=" && right.kind == Kind::kCall && right.text == "any" &&
        right.args.size() == 1) {
      ARROW_ASSIGN_OR_RAISE(const NodePtr wanted, Value(syntax.args[0]));
      ARROW_ASSIGN_OR_RAISE(const NodePtr list, Value(right.args[0]));
      return BindCall("array_has", {list, wanted});
    }
    ARROW_ASSIGN_OR_RAISE(const Nodes sides, Comparands(syntax, level));
    return Compare(ComparisonOf(syntax.text), sides[0], sides[1]);
  }

  Result<NodePtr> Membership(const Syntax& syntax, Level level) {
    ARROW_ASSIGN_OR_RAISE(const Nodes nodes, Comparands(syntax, level));
    return InList(nodes[0], Nodes(nodes.begin() + 1, nodes.end()));
  }

  Result<NodePtr> Between(const Syntax& syntax, Level level) {
    ARROW_ASSIGN_OR_RAISE(const Nodes nodes, Comparands(syntax, level));
    const NodePtr value = Shared(nodes[0]);
    ARROW_ASSIGN_OR_RAISE(const NodePtr low, Compare(Comparison::kGreaterEqual, value, nodes[1]));
    ARROW_ASSIGN_OR_RAISE(const NodePtr high, Compare(Comparison::kLessEqual, value, nodes[2]));
    return And({low, high});
  }

  Result<NodePtr> Operation(const Syntax& syntax, Level level) {
    const std::vector<Syntax>& args = syntax.args;
    ARROW_ASSIGN_OR_RAISE(Nodes sides, Values(args));
    if (level == Level::kOuter && IsColumn(args[0]) && IsNumeric(args[1])) {
      ARROW_ASSIGN_OR_RAISE(NodePtr adapted, NumbersAs(args[1], PlainType(sides[0]->type)));
      // Constants whose result overflows the column's type keep their own, like a large number.
      if (adapted->constant || !sides[1]->constant) sides[1] = std::move(adapted);
    } else if (level == Level::kOuter && args[0].kind == Kind::kNumber && IsColumn(args[1])) {
      ARROW_RETURN_NOT_OK(NumbersAs(args[0], PlainType(sides[1]->type)).Value(sides.data()));
    }
    return Arithmetic(syntax.text[0], sides[0], sides[1]);
  }

  /// The condition of one WHEN in `CASE subject WHEN candidate`.
  Result<NodePtr> Matches(const Syntax& subject, const NodePtr& node, const Syntax& candidate) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr value, Comparand(candidate, subject, node, WhenLevel()));
    return PlacedAt(candidate, Compare(Comparison::kEqual, node, value));
  }

  Result<NodePtr> Choice(const Syntax& syntax) {
    std::span<const Syntax> rest = syntax.args;
    NodePtr subject;
    if (syntax.kind == Kind::kCaseOf) {
      ARROW_RETURN_NOT_OK(Value(rest[0]).Map(Shared).Value(&subject));
      rest = rest.subspan(1);
    }
    Nodes conditions;
    const std::span<const Syntax> branches = rest;
    Nodes results;
    for (; rest.size() > 1; rest = rest.subspan(2)) {
      ARROW_ASSIGN_OR_RAISE(
          conditions.emplace_back(),
          subject ? Matches(syntax.args[0], subject, rest[0]) : Condition(rest[0], WhenLevel()));
      ARROW_RETURN_NOT_OK(Value(rest[1]).Value(&results.emplace_back()));
    }
    ARROW_RETURN_NOT_OK(Value(rest[0]).Value(&results.emplace_back()));
    for (size_t i = 0; i < results.size(); ++i) {
      const Syntax& result = branches[std::min(2 * i + 1, branches.size() - 1)];
      results[i] = WithZoneIfClock(result, results[i], results);
    }
    return Case(conditions, results);
  }

  Result<NodePtr> LambdaCall(const Syntax& syntax) {
    const Syntax& lambda = syntax.args[1];
    const bool was_in_call = std::exchange(in_call_, true);
    ARROW_ASSIGN_OR_RAISE(const NodePtr list, Value(syntax.args[0]));
    return BindLambdaCall(syntax.text, list, [&](const NodePtr& parameter) {
      const NodePtr outer = std::exchange(parameters_[lambda.text], parameter);
      Result<NodePtr> body = Value(lambda.args[0]);
      parameters_[lambda.text] = outer;
      in_call_ = was_in_call;
      return body;
    });
  }

  Result<NodePtr> Function(const Syntax& syntax, Level level) {
    if (syntax.args.size() == 2 && syntax.args[1].kind == Kind::kLambda) return LambdaCall(syntax);
    const bool compares = syntax.text == "is_distinct_from" && syntax.args.size() == 2;
    const bool was_in_call = std::exchange(in_call_, in_call_ || !compares);
    ARROW_ASSIGN_OR_RAISE(const Nodes args,
                          compares ? Comparands(syntax, level) : Values(syntax.args));
    in_call_ = was_in_call;
    return BindCallFor(column_, syntax.text, args);
  }

  const arrow::Schema& schema_;
  /// The type of the column that gets the value. Null within a condition, which is as in a filter.
  TypePtr column_;
  /// Lance hands the arguments of a function to another parser, which has other defaults.
  bool in_call_ = false;
  std::map<ColumnPath, NodePtr> columns_;
  std::vector<ColumnInput> inputs_;
  std::map<std::string, NodePtr> parameters_;
};

Status BindTerms(const Syntax& syntax, const arrow::Schema& schema, std::vector<Bound>& terms) {
  if (syntax.kind == Kind::kAnd) {
    for (const Syntax& term : syntax.args) ARROW_RETURN_NOT_OK(BindTerms(term, schema, terms));
    return Status::OK();
  }
  Binder binder(schema);
  ARROW_ASSIGN_OR_RAISE(NodePtr root, binder.Condition(syntax, Level::kOuter));
  terms.push_back({std::move(root), binder.TakeInputs()});
  return Status::OK();
}

}  // namespace

Bound Bound::AllOf(std::vector<Bound> terms) {
  Nodes roots;
  std::vector<ColumnInput> inputs;
  for (const Bound& term : terms) {
    roots.push_back(term.root);
    inputs.insert(inputs.end(), term.inputs.begin(), term.inputs.end());
  }
  return {And(std::move(roots)), std::move(inputs), std::move(terms)};
}

Result<Bound> BindSyntax(const Syntax& syntax, const arrow::Schema& schema, Purpose purpose,
                         const TypePtr& column) {
  Bound bound;
  if (purpose == Purpose::kCondition) {
    std::vector<Bound> terms;
    ARROW_RETURN_NOT_OK(BindTerms(syntax, schema, terms));
    bound = Bound::AllOf(std::move(terms));
  } else {
    Binder binder(schema, column);
    ARROW_ASSIGN_OR_RAISE(bound.root, binder.Value(syntax, Level::kOuter));
    bound.inputs = binder.TakeInputs();
  }
  ARROW_RETURN_NOT_OK(bound.root->certain_failure);
  return bound;
}

}  // namespace pennon::sql
