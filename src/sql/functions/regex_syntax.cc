#include "sql/functions/regex_syntax.h"

#include <algorithm>
#include <cctype>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/text.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

Text Take(Text& text, size_t count) {
  const Text taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

/// Takes all up to `end`, and `end` too.
Text TakeThrough(Text& text, Text end) {
  return Take(text, std::min(text.find(end), text.size()) + end.size());
}

std::string TranslateEscape(Text escape, bool in_class) {
  if (escape == R"(\d)") return R"(\p{Nd})";
  if (escape == R"(\D)") return R"(\P{Nd})";
  std::string members;
  if (IsOneOf(escape, R"(\w \W)")) members = R"(\pL\pM\p{Nl}\p{Nd}\p{Pc})";
  if (IsOneOf(escape, R"(\s \S)")) members = R"(\t-\r\x85\pZ)";
  const bool negated = IsOneOf(escape, R"(\W \S)");
  // RE2 cannot nest a negated class in another.
  if (members.empty() || (negated && in_class)) return std::string(escape);
  if (in_class) return members;
  return std::string(negated ? "[^" : "[").append(members).append("]");
}

/// Moves the rest of a class, whose bracket is already taken, from `rest` to `out`.
Status TranslateClass(Text& rest, std::string& out) {
  if (rest.starts_with('^')) out += Take(rest, 1);
  if (rest.starts_with(']')) out += Take(rest, 1);
  while (!rest.empty() && !rest.starts_with(']')) {
    if (rest.starts_with('\\')) {
      out += TranslateEscape(Take(rest, 2), /*in_class=*/true);
    } else if (rest.starts_with("[:")) {
      out += TakeThrough(rest, ":]");
    } else if (rest.starts_with('[') || rest.starts_with("&&")) {
      // RE2 would take these for plain characters.
      return Status::NotImplemented("nested character classes are not supported; write \\[ or \\&");
    } else {
      out += Take(rest, 1);
    }
  }
  return Status::OK();
}

/// Takes the number or name of a group, which follows a `$` or a backslash.
Text TakeReference(Text& rest, char mark) {
  if (mark == '$' && rest.starts_with('{') && rest.find('}') != Text::npos) {
    const Text braced = TakeThrough(rest, "}");
    return braced.substr(1, braced.size() - 2);
  }
  const auto* end = std::ranges::find_if_not(rest, [mark](char c) {
    return IsDigit(c) || (mark == '$' && (c == '_' || std::isalpha(static_cast<uint8_t>(c)) != 0));
  });
  return Take(rest, end - rest.begin());
}

}  // namespace

Result<Regex> TranslateRegex(Text pattern, Text flags) {
  if (flags.find_first_not_of("imsU") != Text::npos) {
    return Status::Invalid("expected flags among i, m, s and U, found ", Quoted(flags));
  }
  Regex regex;
  std::string& out = regex.pattern;
  if (!flags.empty()) out.append("(?").append(flags).append(")");
  for (Text rest = pattern; !rest.empty();) {
    const bool named =
        rest.starts_with("(?P<") ||
        (rest.starts_with("(?<") && !rest.starts_with("(?<=") && !rest.starts_with("(?<!"));
    if (rest.starts_with('\\')) {
      out += TranslateEscape(Take(rest, 2), /*in_class=*/false);
    } else if (rest.starts_with('[')) {
      out += Take(rest, 1);
      ARROW_RETURN_NOT_OK(TranslateClass(rest, out));
    } else if (named || (rest.starts_with('(') && !rest.starts_with("(?"))) {
      out.append("(?P<g").append(std::to_string(++regex.groups)).append(">");
      TakeThrough(rest, named ? "<" : "(");
      if (!named) continue;
      regex.group_by_name.emplace(rest.substr(0, rest.find('>')), regex.groups);
      TakeThrough(rest, ">");
    } else {
      out += Take(rest, 1);
    }
  }
  return regex;
}

Result<std::string> TranslateReplacement(Text replacement, const Regex& regex) {
  std::string out;
  for (Text rest = replacement; !rest.empty();) {
    const char mark = Take(rest, 1).front();
    const Text reference = mark == '$' || mark == '\\' ? TakeReference(rest, mark) : Text();
    if (reference.empty()) {
      if (mark == '$' && rest.starts_with('$')) Take(rest, 1);
      out.append(mark == '\\' ? 2 : 1, mark);
      continue;
    }
    const auto named = regex.group_by_name.find(reference);
    const __int128_t group =
        named != regex.group_by_name.end() ? named->second : ParseInteger(reference).value_or(-1);
    if (group < 0 || group > regex.groups) continue;
    if (group > 9) return Status::NotImplemented("a replacement can name the first 9 groups only");
    out += {'\\', static_cast<char>('0' + group)};
  }
  return out;
}

}  // namespace pennon::sql
