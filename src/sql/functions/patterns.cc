// LIKE and regular expressions.
#include <array>
#include <vector>

#include <arrow/compute/api.h>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/eval/logic.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/like_pattern.h"
#include "sql/functions/regex_syntax.h"
#include "sql/functions/registry.h"
#include "sql/functions/unicode.h"

namespace pennon::sql {
namespace {

namespace cp = arrow::compute;
using Text = std::string_view;

Result<NodePtr> LikeOperand(const NodePtr& arg, bool ignore_case) {
  const bool bytes = Is(*PlainType(arg->type), kBinary);
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, bytes ? PrintedArg(arg) : TextArg(arg));
  if (!ignore_case) return text;
  return Apply(text->type, {text},
               [](const Datums& args, Rows& rows) { return FoldCase(args[0], rows); });
}

template <bool kIgnoreCase>
Result<NodePtr> Like(const Nodes& args) {
  std::string escape = "\\";
  if (args.size() == 3) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr operand, LikeOperand(args[2], kIgnoreCase));
    ARROW_ASSIGN_OR_RAISE(const auto given, ConstantText(operand, "the escape character"));
    if (!given || CountCharacters(*given) > 1) return Status::Invalid("ESCAPE takes one character");
    escape = *given;
  }
  ARROW_ASSIGN_OR_RAISE(const NodePtr pattern, LikeOperand(args[1], kIgnoreCase));
  if (!pattern->constant || !pattern->constant->is_valid) {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, LikeOperand(args[0], kIgnoreCase));
    return RowWise<bool, Text, Text>(arrow::boolean(), {text, pattern}, [escape](Text a, Text b) {
      return LikePattern(b, escape).Matches(a);
    });
  }
  const LikePattern like(static_cast<const arrow::BaseBinaryScalar&>(*pattern->constant).view(),
                         escape);
  return PerDistinctValue(args[0], [&](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, LikeOperand(value, kIgnoreCase));
    return RowWise<bool, Text>(arrow::boolean(), {text},
                               [like](Text a) { return like.Matches(a); });
  });
}

/// The optional flags at `args[index]`.
Result<std::optional<std::string>> Flags(const Nodes& args, size_t index) {
  if (index >= args.size()) return std::string();
  return ConstantText(args[index], "the flags");
}

/// Nothing if the pattern or the flags are NULL.
Result<std::optional<Regex>> CheckedRegex(const NodePtr& arg,
                                          const std::optional<std::string>& flags) {
  ARROW_ASSIGN_OR_RAISE(const auto pattern, ConstantText(arg, "the regular expression"));
  if (!pattern || !flags) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(Regex regex, TranslateRegex(*pattern, *flags));
  const cp::MatchSubstringOptions options(regex.pattern);
  const auto trial = cp::CallFunction("match_substring_regex", {Datum("")}, &options);
  if (trial.ok()) return regex;
  // The message is "Invalid regular expression: reason: excerpt", and quotes the rewritten pattern.
  Text reason = trial.status().message();
  if (const size_t colon = reason.find(": "); colon != Text::npos) reason.remove_prefix(colon + 2);
  return Status::Invalid("invalid regular expression ", Quoted(*pattern), ": ",
                         reason.substr(0, reason.find(": ")));
}

Result<NodePtr> RegexTest(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto flags, Flags(args, 2));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  return PerDistinctValue(args[0], [&](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(value));
    if (!regex) return NullOf(arrow::boolean());
    return ApplyArrow(arrow::boolean(), "match_substring_regex", {text},
                      std::make_shared<cp::MatchSubstringOptions>(regex->pattern));
  });
}

template <bool kNegated, bool kIgnoreCase>
Result<NodePtr> RegexOperator(const Nodes& args) {
  const NodePtr flags = Constant(arrow::MakeScalar(kIgnoreCase ? "i" : ""));
  ARROW_ASSIGN_OR_RAISE(const NodePtr test, RegexTest({args[0], args[1], flags}));
  return kNegated ? Not(test) : test;
}

/// For each match, the texts of the groups that took part in it.
Result<Datum> Captures(const Datum& texts, const std::string& pattern, const Rows& rows) {
  const cp::ExtractRegexSpanOptions options(pattern);
  ARROW_ASSIGN_OR_RAISE(const Datum found, Call("extract_regex_span", {texts}, rows, &options));
  const arrow::StructArray matches(found.array());
  const arrow::StringArray strings(texts.array());
  const auto items = std::make_shared<arrow::StringBuilder>(rows.pool());
  arrow::ListBuilder lists(rows.pool(), items);
  for (int64_t row = 0; row < rows.length(); ++row) {
    ARROW_RETURN_NOT_OK(lists.Append(matches.IsValid(row)));
    if (matches.IsNull(row)) continue;
    for (const ArrayPtr& group : matches.fields()) {
      if (group->IsNull(row)) continue;
      const auto& spans = static_cast<const arrow::FixedSizeListArray&>(*group);
      const int32_t* span = spans.values()->data()->GetValues<int32_t>(1) + spans.value_offset(row);
      ARROW_RETURN_NOT_OK(items->Append(strings.GetView(row).substr(span[0], span[1])));
    }
  }
  return lists.Finish().As<Datum>();
}

Result<NodePtr> RegexMatch(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(NodePtr text, TextArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(text, Cast(text, arrow::utf8()));
  ARROW_ASSIGN_OR_RAISE(const auto flags, Flags(args, 2));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  const TypePtr type = arrow::list(arrow::utf8());
  if (!regex) return NullOf(type);
  std::string pattern = regex->pattern;
  if (regex->groups == 0) pattern = std::string("(?P<all>").append(pattern).append(")");
  return Apply(type, {text}, [pattern](const Datums& values, Rows& rows) {
    return Captures(values[0], pattern, rows);
  });
}

Result<NodePtr> RegexReplace(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(auto flags, Flags(args, 3));
  const bool all = flags && std::erase(*flags, 'g') > 0;
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  ARROW_ASSIGN_OR_RAISE(const auto written, ConstantText(args[2], "the replacement"));
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(args[0]));
  if (!regex || !written) return NullOf(text->type);
  ARROW_ASSIGN_OR_RAISE(std::string replacement, TranslateReplacement(*written, *regex));
  return ApplyArrow(text->type, "replace_substring_regex", {text},
                    std::make_shared<cp::ReplaceSubstringOptions>(
                        regex->pattern, std::move(replacement), all ? -1 : 1));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"like", 2, 3, Like<false>},
    {"ilike", 2, 3, Like<true>},
    {"regexp_like", 2, 3, RegexTest},
    {"~", 2, 2, RegexOperator<false, false>},
    {"~*", 2, 2, RegexOperator<false, true>},
    {"!~", 2, 2, RegexOperator<true, false>},
    {"!~*", 2, 2, RegexOperator<true, true>},
    {"regexp_match", 2, 3, RegexMatch},
    {"regexp_replace", 3, 4, RegexReplace},
});

}  // namespace

std::span<const Function> PatternFunctions() { return kFunctions; }

}  // namespace pennon::sql
