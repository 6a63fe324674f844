#include "sql/spelling/arrow_expression.h"

#include <algorithm>
#include <array>
#include <map>

#include <arrow/chunked_array.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <arrow/type_traits.h>
#include <arrow/util/string.h>

#include "sql/spelling/constants.h"

namespace pennon::sql {
namespace {

namespace compute = arrow::compute;
using arrow::internal::JoinStrings;
using arrow::internal::JoinToString;
using ArrowCall = compute::Expression::Call;

constexpr auto kComparisons = std::to_array<std::string_view>(
    {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"});

/// The SQL for each of Arrow's functions that takes no options, with `$0` for its first argument.
const std::map<std::string_view, std::string_view>& Patterns() {
  static const std::map<std::string_view, std::string_view> kPatterns = {
      {"equal", "($0 = $1)"},
      {"not_equal", "($0 <> $1)"},
      {"less", "($0 < $1)"},
      {"less_equal", "($0 <= $1)"},
      {"greater", "($0 > $1)"},
      {"greater_equal", "($0 >= $1)"},
      {"invert", "(NOT $0)"},
      {"xor", "($0 <> $1)"},
      {"if_else", "(CASE $0 WHEN TRUE THEN $1 WHEN FALSE THEN $2 END)"},
      {"is_valid", "($0 IS NOT NULL)"},
      {"is_nan", "isnan($0)"},
      {"add", "($0 + $1)"},
      {"subtract", "($0 - $1)"},
      {"multiply", "($0 * $1)"},
      {"divide", "($0 / $1)"},
      {"negate", "(-$0)"},
      {"abs", "abs($0)"},
      {"utf8_lower", "lower($0)"},
      {"utf8_upper", "upper($0)"},
      {"utf8_length", "length($0)"},
      {"binary_length", "octet_length($0)"},
      {"list_value_length", "array_length($0)"},
      {"year", "year($0)"},
      {"month", "month($0)"},
      {"day", "day($0)"},
      {"hour", "hour($0)"},
      {"minute", "minute($0)"},
      {"second", "second($0)"},
      // In these, the last argument stands for the pattern in the options.
      {"starts_with", "starts_with($0, $1)"},
      {"ends_with", "ends_with($0, $1)"},
      {"match_substring", "contains($0, $1)"},
      {"match_like", "($0 LIKE $1)"},
      {"match_substring_regex", "regexp_like($0, $1)"},
  };
  return kPatterns;
}

Status NoCounterpart(std::string_view what) {
  return Status::NotImplemented("an Arrow expression with ", what,
                                " cannot be a filter; write the filter in SQL");
}

Result<std::string> SpellReference(const arrow::FieldRef& reference) {
  if (const std::string* name = reference.name()) return Enclosed(*name, '`');
  if (reference.nested_refs() == nullptr) return NoCounterpart("a column's number");
  std::vector<std::string> names;
  for (const arrow::FieldRef& part : *reference.nested_refs()) {
    ARROW_ASSIGN_OR_RAISE(names.emplace_back(), SpellReference(part));
  }
  return JoinStrings(names, ".");
}

/// SQL cuts a constant time to the unit of `other`, which it meets. This makes it no constant.
std::string KeepingFraction(const arrow::Scalar& value, const std::string& spelled,
                            const std::string& other) {
  constexpr std::array<int64_t, 4> kPerSecond{1, 1'000, 1'000'000, 1'000'000'000};
  if (!value.is_valid || value.type->id() != arrow::Type::TIMESTAMP) return spelled;
  const auto unit = static_cast<const arrow::TimestampType&>(*value.type).unit();
  if (static_cast<const arrow::TimestampScalar&>(value).value % kPerSecond[unit] == 0) {
    return spelled;
  }
  return JoinToString("(CASE WHEN ", other, " IS NOT NULL THEN ", spelled, " END)");
}

/// Whether it has a class that knows Unicode in SQL, and only ASCII in Arrow.
bool HasPerlClass(std::string_view pattern) {
  for (size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] != '\\') continue;
    if (std::string_view("bBdDsSwW").find(pattern[++i]) != std::string_view::npos) return true;
  }
  return false;
}

/// Unlike `IN`, it is never null.
Result<std::string> SpellIsIn(const std::string& value, const compute::SetLookupOptions& options) {
  const auto behavior = options.GetNullMatchingBehavior();
  if (behavior != compute::SetLookupOptions::MATCH && behavior != compute::SetLookupOptions::SKIP) {
    return NoCounterpart("an is_in that gives null");
  }
  std::vector<std::string> members;
  bool matches_null = false;
  for (const auto& chunk : options.value_set.chunks()) {
    for (int64_t i = 0; i < chunk->length(); ++i) {
      ARROW_ASSIGN_OR_RAISE(const auto member, chunk->GetScalar(i));
      matches_null |= !member->is_valid && behavior == compute::SetLookupOptions::MATCH;
      if (!member->is_valid) continue;
      ARROW_ASSIGN_OR_RAISE(const std::string spelled, SpellConstant(*member));
      members.push_back(KeepingFraction(*member, spelled, value));
    }
  }
  if (members.empty()) return matches_null ? JoinToString("(", value, " IS NULL)") : "FALSE";
  return JoinToString("(", value, " IN (", JoinStrings(members, ", "),
                      matches_null ? ") OR " : ") AND ", value,
                      matches_null ? " IS NULL)" : " IS NOT NULL)");
}

Result<std::string> SpellCast(const std::string& value, const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP &&
      !static_cast<const arrow::TimestampType&>(type).timezone().empty()) {
    return NoCounterpart("a cast to a time zone");
  }
  // SQL spells numbers and times in another way than Arrow does.
  if (arrow::is_base_binary_like(type.id())) return NoCounterpart("a cast to text");
  ARROW_ASSIGN_OR_RAISE(const std::string name, SpellCastType(type));
  return JoinToString("CAST(", value, " AS ", name, ")");
}

Result<std::string> FillPattern(std::string_view pattern, std::span<const std::string> arguments) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (const size_t number = pattern[++i] - '0'; number < arguments.size()) {
      text += arguments[number];
    } else {
      return Status::Invalid("an Arrow expression lacks an argument");
    }
  }
  return text;
}

/// The operands of a chain of calls of one function, which SQL takes in any number.
std::vector<const compute::Expression*> OperandsOfChain(const compute::Expression& whole) {
  std::vector<const compute::Expression*> operands;
  for (std::vector left{&whole}; !left.empty();) {
    const compute::Expression* next = left.back();
    left.pop_back();
    const ArrowCall* call = next->call();
    if (call == nullptr || call->function_name != whole.call()->function_name) {
      operands.push_back(next);
      continue;
    }
    for (auto each = call->arguments.rbegin(); each != call->arguments.rend(); ++each) {
      left.push_back(&*each);
    }
  }
  return operands;
}

Result<std::string> SpellCall(const ArrowCall& call, std::vector<std::string> arguments) {
  std::string_view name = call.function_name;
  const compute::FunctionOptions* options = call.options.get();
  if (arguments.empty()) return NoCounterpart(JoinToString("the function ", name));
  if (name == "and_kleene") return JoinToString("(", JoinStrings(arguments, " AND "), ")");
  if (name == "or_kleene") return JoinToString("(", JoinStrings(arguments, " OR "), ")");
  if (name == "coalesce") return JoinToString("coalesce(", JoinStrings(arguments, ", "), ")");
  if (name == "is_null") {
    const auto* nulls = dynamic_cast<const compute::NullOptions*>(options);
    const bool nan_too = nulls != nullptr && nulls->nan_is_null;
    return FillPattern(nan_too ? "($0 IS NULL OR isnan($0))" : "($0 IS NULL)", arguments);
  }
  if (const auto* set = dynamic_cast<const compute::SetLookupOptions*>(options);
      set && name == "is_in") {
    return SpellIsIn(arguments[0], *set);
  }
  if (const auto* cast = dynamic_cast<const compute::CastOptions*>(options);
      cast && cast->to_type) {
    return SpellCast(arguments[0], *cast->to_type);
  }
  if (const auto* match = dynamic_cast<const compute::MatchSubstringOptions*>(options)) {
    if (match->ignore_case) return NoCounterpart("ignore_case");
    if (name == "match_substring_regex" && HasPerlClass(match->pattern)) {
      return NoCounterpart(R"(\w, \d, \s or \b, which know Unicode only in SQL,)");
    }
    arguments.push_back(Enclosed(match->pattern, '\''));
  }
  // An overflow is an error in SQL, also where Arrow's function would wrap around.
  if (name.ends_with("_checked")) name.remove_suffix(std::string_view("_checked").size());
  const auto pattern = Patterns().find(name);
  if (pattern == Patterns().end()) return NoCounterpart("the function " + call.function_name);
  return FillPattern(pattern->second, arguments);
}

Result<std::string> SpellAt(const compute::Expression& expression, int depth) {
  constexpr int kDeepest = 256;
  // Some patterns repeat an argument, so nesting can double the text at each level.
  constexpr size_t kLongest = size_t{1} << 28;
  if (const arrow::FieldRef* reference = expression.field_ref()) return SpellReference(*reference);
  if (const arrow::Datum* constant = expression.literal()) {
    return constant->is_scalar() ? SpellConstant(*constant->scalar()) : NoCounterpart("an array");
  }
  const ArrowCall* call = expression.call();
  if (call == nullptr) return Status::Invalid("the Arrow expression is empty");
  if (depth == kDeepest)
    return Status::Invalid("the Arrow expression is over ", kDeepest, " levels deep");
  std::vector<const compute::Expression*> operands;
  if (call->function_name == "and_kleene" || call->function_name == "or_kleene") {
    operands = OperandsOfChain(expression);
  } else {
    for (const compute::Expression& argument : call->arguments) operands.push_back(&argument);
  }
  std::vector<std::string> arguments;
  for (const compute::Expression* operand : operands) {
    ARROW_ASSIGN_OR_RAISE(arguments.emplace_back(), SpellAt(*operand, depth + 1));
    if (arguments.back().size() > kLongest)
      return Status::Invalid("the Arrow expression is too long");
  }
  if (operands.size() == 2 && std::ranges::count(kComparisons, call->function_name) > 0) {
    for (const size_t side : {0, 1}) {
      const arrow::Datum* constant = operands[side]->literal();
      if (constant == nullptr) continue;
      arguments[side] = KeepingFraction(*constant->scalar(), arguments[side], arguments[1 - side]);
    }
  }
  return SpellCall(*call, std::move(arguments));
}

}  // namespace

Result<std::string> SpellExpression(const compute::Expression& expression) {
  return SpellAt(expression, 0);
}

}  // namespace pennon::sql
