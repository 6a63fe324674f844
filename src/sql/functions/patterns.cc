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
#include "sql/functions/word_frames.h"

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

Result<bool> MatchesEmptyString(const std::string& pattern) {
  const cp::MatchSubstringOptions options(pattern);
  ARROW_ASSIGN_OR_RAISE(const Datum found,
                        cp::CallFunction("match_substring_regex", {Datum("")}, &options));
  return found.scalar_as<arrow::BooleanScalar>().value;
}

/// Has RE2 compile every form of `regex`, and sets `can_be_empty`.
Status Examine(Regex& regex) {
  ARROW_RETURN_NOT_OK(MatchesEmptyString(regex.pattern));
  if (regex.framed.empty()) return Status::OK();
  ARROW_RETURN_NOT_OK(MatchesEmptyString(regex.framed));
  return MatchesEmptyString(regex.without_boundaries).Value(&regex.can_be_empty);
}

/// Nothing if the pattern or the flags are NULL.
Result<std::optional<Regex>> CheckedRegex(const NodePtr& arg,
                                          const std::optional<std::string>& flags) {
  ARROW_ASSIGN_OR_RAISE(const auto pattern, ConstantText(arg, "the regular expression"));
  if (!pattern || !flags) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(Regex regex, TranslateRegex(*pattern, *flags));
  const Status trial = Examine(regex);
  if (trial.ok()) return regex;
  // The message is "Invalid regular expression: reason: excerpt", and quotes the rewritten pattern.
  Text reason = trial.message();
  if (const size_t colon = reason.find(": "); colon != Text::npos) reason.remove_prefix(colon + 2);
  return Status::Invalid("invalid regular expression ", Quoted(*pattern), ": ",
                         reason.substr(0, reason.find(": ")));
}

/// Strings as RE2 is to see them, and the pattern for them.
struct Search {
  Datum texts;
  const std::string& pattern;
  int groups;
  bool framed;
};

/// Frames the strings only if RE2's `\b` could be wrong for them.
Result<Search> Prepare(const Datum& texts, const Regex& regex, const Rows& rows) {
  Text letter;
  if (!regex.framed.empty())
    ARROW_RETURN_NOT_OK(FirstNonAsciiWordCharacter(texts, rows).Value(&letter));
  if (letter.empty()) return Search{texts, regex.pattern, regex.groups, /*framed=*/false};
  if (regex.can_be_empty) {
    return Status::Invalid(R"(a pattern that has \b or \B and can match the empty string is only )",
                           "supported on ASCII words, but the text has ", Quoted(letter),
                           "; make the pattern match at least one character");
  }
  ARROW_ASSIGN_OR_RAISE(Datum framed, AddFrames(texts, rows));
  return Search{std::move(framed), regex.framed, regex.groups, /*framed=*/true};
}

/// A node that gives `kernel(search, rows)` for the strings `text`.
template <typename Function>
NodePtr ApplyRegex(const TypePtr& type, const NodePtr& text, const Regex& regex, Function kernel) {
  return Apply(
      type, {text},
      [regex, kernel](const Datums& args, Rows& rows) -> Result<Datum> {
        ARROW_ASSIGN_OR_RAISE(const Search search, Prepare(args[0], regex, rows));
        return kernel(search, rows);
      },
      regex.can_be_empty ? Fails::kSometimes : Fails::kNever);
}

Result<Datum> HasMatch(const Search& search, const Rows& rows) {
  const cp::MatchSubstringOptions options(search.pattern);
  return Call("match_substring_regex", {search.texts}, rows, &options);
}

Result<NodePtr> RegexTest(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto flags, Flags(args, 2));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  return PerDistinctValue(args[0], [&](const NodePtr& value) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr text, TextArg(value));
    if (!regex) return NullOf(arrow::boolean());
    return ApplyRegex(arrow::boolean(), text, *regex, HasMatch);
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
  static Result<Matches> Find(const Search& search, const Rows& rows) {
    const Datum& texts = search.texts;
    const cp::ExtractRegexSpanOptions options(std::string("(?P<all>").append(search.pattern) + ")");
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
Result<Datum> Captures(const Search& search, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Matches matches, Matches::Find(search, rows));
  const auto items = std::make_shared<arrow::StringBuilder>(rows.pool());
  arrow::ListBuilder lists(rows.pool(), items);
  for (int64_t row = 0; row < rows.length(); ++row) {
    ARROW_RETURN_NOT_OK(lists.Append(matches.Found(row)));
    for (int i = std::min(search.groups, 1); matches.Found(row) && i <= search.groups; ++i) {
      const std::optional<Text> group = matches.Group(row, i);
      if (!group) continue;
      ARROW_RETURN_NOT_OK(search.framed ? items->Append(WithoutFrames(*group))
                                        : items->Append(*group));
    }
  }
  return lists.Finish().As<Datum>();
}

/// Arrow's kernel would match a second time within the match, without what `\b` or `$` looks at.
Result<Datum> ReplaceFirst(const Search& search, const std::string& replacement, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const Matches matches, Matches::Find(search, rows));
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

Result<Datum> ReplaceAll(const Search& search, const std::string& replacement, const Rows& rows) {
  const cp::ReplaceSubstringOptions options(search.pattern, replacement);
  return Call("replace_substring_regex", {search.texts}, rows, &options);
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
  return ApplyRegex(type, text, *regex, Captures);
}

Result<NodePtr> RegexReplace(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(auto flags, Flags(args, 3));
  const bool all = flags && std::erase(*flags, 'g') > 0;
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  ARROW_ASSIGN_OR_RAISE(const auto written, ConstantText(args[2], "the replacement"));
  ARROW_ASSIGN_OR_RAISE(const NodePtr text, SmallTextArg(args[0]));
  if (!regex || !written) return NullOf(text->type);
  ARROW_ASSIGN_OR_RAISE(std::string replacement, TranslateReplacement(*written, *regex));
  const auto kernel = [replace = all ? ReplaceAll : ReplaceFirst, replacement](
                          const Search& search, const Rows& rows) -> Result<Datum> {
    if (!search.framed) return replace(search, replacement, rows);
    ARROW_ASSIGN_OR_RAISE(const Datum framed,
                          replace(search, FramedReplacement(replacement), rows));
    return RemoveFrames(framed, rows);
  };
  return ApplyRegex(text->type, text, *regex, kernel);
}

/// Arrow's own count loses what `^` and `\b` look at after the first match. So this replaces each
/// match by one byte and by none, and compares the lengths.
Result<Datum> CountMatches(const Search& search, const Rows& rows) {
  Datums lengths;
  for (const char* replacement : {"x", ""}) {
    ARROW_ASSIGN_OR_RAISE(const Datum replaced, ReplaceAll(search, replacement, rows));
    ARROW_RETURN_NOT_OK(Call("binary_length", {replaced}, rows).Value(&lengths.emplace_back()));
  }
  return Call("subtract", lengths, rows);
}

/// The third argument is the character at which the text is taken to start.
Result<NodePtr> RegexCount(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto flags, Flags(args, 3));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Regex> regex, CheckedRegex(args[1], flags));
  ARROW_ASSIGN_OR_RAISE(NodePtr text, TextArg(args[0]));
  if (!regex) return NullOf(arrow::int64());
  const auto count = [&](const NodePtr& texts) -> Result<NodePtr> {
    ARROW_ASSIGN_OR_RAISE(const NodePtr large, Cast(texts, arrow::large_utf8()));
    return ApplyRegex(arrow::int64(), large, *regex, CountMatches);
  };
  if (args.size() == 2) return count(text);
  text = Shared(text);
  ARROW_ASSIGN_OR_RAISE(const NodePtr start, WholeArg(args[2]).Map(Shared));
  const auto skip = [](Text whole, int64_t first) -> Result<Text> {
    if (first < 1) return Status::Invalid("the characters of a string are counted from 1");
    return SkipCharacters(whole, first - 1);
  };
  ARROW_ASSIGN_OR_RAISE(const NodePtr matches,
                        count(RowWise<Text, Text, int64_t>(text->type, {text, start}, skip)));
  // Beyond the end of the text, not even an empty match is left.
  return RowWise<int64_t, int64_t, Text, int64_t>(
      arrow::int64(), {matches, text, start}, [](int64_t found, Text whole, int64_t first) {
        return first - 1 > CountCharacters(whole) ? 0 : found;
      });
}

constexpr auto kPatternFunctions = std::to_array<Function>({
    {"like", 2, 3, Like<false>},
    {"ilike", 2, 3, Like<true>},
    {"regexp_like", 2, 3, RegexTest},
    {"~", 2, 2, RegexOperator<false, false>},
    {"~*", 2, 2, RegexOperator<false, true>},
    {"!~", 2, 2, RegexOperator<true, false>},
    {"!~*", 2, 2, RegexOperator<true, true>},
    {"regexp_match", 2, 3, RegexMatch},
    {"regexp_count", 2, 4, RegexCount},
    {"regexp_replace", 3, 4, RegexReplace},
});

}  // namespace

std::span<const Function> PatternFunctions() { return kPatternFunctions; }

}  // namespace pennon::sql
