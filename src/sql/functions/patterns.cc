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
  ARROW_ASSIGN_OR_RAISE(NodePtr text, bytes ? PrintedArg(arg) : TextArg(arg));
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
  const LikePattern like(TextOf(*pattern->constant), escape);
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

/// The first match in each of an array of strings. Group 0 is all of it.
class Matches {
 public:
  static Result<Matches> Find(const Datum& texts, const Regex& regex, const Rows& rows) {
    const cp::ExtractRegexSpanOptions options(std::string("(?P<all>").append(regex.pattern) + ")");
    ARROW_ASSIGN_OR_RAISE(const Datum found, Call("extract_regex_span", {texts}, rows, &options));
    return Matches(texts.array_as<arrow::StringArray>(), found.array_as<arrow::StructArray>());
  }

  const arrow::StringArray& texts() const { return *texts_; }
  bool Found(int64_t row) const { return found_->IsValid(row); }

  /// A view into the row's text. Nothing if the group took no part in the match.
  std::optional<Text> Group(int64_t row, int group) const {
    const auto& spans = static_cast<const arrow::FixedSizeListArray&>(*groups_[group]);
    if (spans.IsNull(row)) return std::nullopt;
    const int32_t* span = spans.values()->data()->GetValues<int32_t>(1) + spans.value_offset(row);
    return texts_->GetView(row).substr(span[0], span[1]);
  }

 private:
  Matches(std::shared_ptr<arrow::StringArray> texts, std::shared_ptr<arrow::StructArray> found)
      : texts_(std::move(texts)), found_(std::move(found)), groups_(found_->fields()) {}

  std::shared_ptr<arrow::StringArray> texts_;
  std::shared_ptr<arrow::StructArray> found_;
  arrow::ArrayVector groups_;
};

/// For each match, the groups that took part in it, or all of it if the pattern has none.
Result<Datum> Captures(const Datum& texts, const Regex& regex, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Matches matches, Matches::Find(texts, regex, rows));
  const auto items = std::make_shared<arrow::StringBuilder>(rows.pool());
  arrow::ListBuilder lists(rows.pool(), items);
  for (int64_t row = 0; row < rows.length(); ++row) {
    ARROW_RETURN_NOT_OK(lists.Append(matches.Found(row)));
    for (int i = std::min(regex.groups, 1); matches.Found(row) && i <= regex.groups; ++i) {
      if (const auto group = matches.Group(row, i)) ARROW_RETURN_NOT_OK(items->Append(*group));
    }
  }
  return lists.Finish().As<Datum>();
}

/// Arrow's kernel would match a second time within the match, without what `\b` or `$` looks at.
Result<Datum> ReplaceFirst(const Datum& texts, const Regex& regex, Text replacement,
                           const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Matches matches, Matches::Find(texts, regex, rows));
  ValueWriter<Text> writer(arrow::utf8(), rows);
  ARROW_RETURN_NOT_OK(writer.Start());
  std::string out;
  for (int64_t row = 0; row < rows.length(); ++row) {
    const std::optional<Text> match = matches.Found(row) ? matches.Group(row, 0) : std::nullopt;
    if (!match) {
      ARROW_RETURN_NOT_OK(writer.Append(matches.texts()[row]));
      continue;
    }
    const Text text = matches.texts().GetView(row);
    out.assign(text.begin(), match->begin());
    for (size_t i = 0; i < replacement.size(); ++i) {
      const bool escaped = replacement[i] == '\\';
      if (escaped) ++i;
      if (escaped && IsDigit(replacement[i])) {
        out += matches.Group(row, replacement[i] - '0').value_or("");
      } else {
        out += replacement[i];
      }
    }
    ARROW_RETURN_NOT_OK(writer.Append(Text(out.append(match->end(), text.end()))));
  }
  return writer.Finish();
}

Result<NodePtr> SmallTextArg(const NodePtr& arg) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(arg));
  return Cast(text, arrow::utf8());
}

Result<NodePtr> RegexMatch(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, SmallTextArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const auto flags, Flags(args, 2));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  const TypePtr type = arrow::list(arrow::utf8());
  if (!regex) return NullOf(type);
  return Apply(type, {text}, [regex = *regex](const Datums& values, Rows& rows) {
    return Captures(values[0], regex, rows);
  });
}

Result<NodePtr> RegexReplace(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(auto flags, Flags(args, 3));
  const bool all = flags && std::erase(*flags, 'g') > 0;
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  ARROW_ASSIGN_OR_RAISE(const auto written, ConstantText(args[2], "the replacement"));
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, SmallTextArg(args[0]));
  if (!regex || !written) return NullOf(text->type);
  ARROW_ASSIGN_OR_RAISE(std::string replacement, TranslateReplacement(*written, *regex));
  if (all) {
    return ApplyArrow(text->type, "replace_substring_regex", {text},
                      std::make_shared<cp::ReplaceSubstringOptions>(regex->pattern, replacement));
  }
  return Apply(text->type, {text}, [regex = *regex, replacement](const Datums& values, Rows& rows) {
    return ReplaceFirst(values[0], regex, replacement, rows);
  });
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
