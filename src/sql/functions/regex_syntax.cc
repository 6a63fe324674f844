#include "sql/functions/regex_syntax.h"

#include <algorithm>
#include <cctype>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/text.h"
#include "sql/functions/character_classes.h"
#include "sql/functions/word_frames.h"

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

/// Takes a backslash and all that belongs to it, as in `\n`, `\x41`, `\p{Greek}` or `\101`.
Text TakeEscape(Text& rest) {
  const Text kind = FirstCharacters(rest.substr(1), 1);
  if (IsOneOf(kind, "p P x u U")) {
    if (rest.substr(2).starts_with('{')) return TakeThrough(rest, "}");
    return Take(rest, kind == "x" ? 4 : kind == "u" ? 6 : kind == "U" ? 10 : 3);
  }
  const size_t digits = rest.substr(0, 4).find_first_not_of("01234567", 1);
  return Take(rest, std::max(1 + kind.size(), std::min<size_t>(digits, 4)));
}

/// RE2 spells `\u00E9` and `\U{E9}` as `\x{E9}`. Any other escape stays.
std::string ForRe2(Text escape) {
  if (escape.size() < 3 || (escape[1] != 'u' && escape[1] != 'U')) return std::string(escape);
  const bool braced = escape[2] == '{';
  return std::string(braced ? R"(\x)" : R"(\x{)")
      .append(escape.substr(2))
      .append(braced ? "" : "}");
}

/// Takes a class in brackets.
Result<std::string> TranslateClass(Text& rest) {
  std::string out(Take(rest, rest.starts_with("[^") ? 2 : 1));
  if (rest.starts_with(']')) out += Take(rest, 1);
  while (rest.starts_with('-')) out += Take(rest, 1);
  while (!rest.empty() && !rest.starts_with(']')) {
    if (rest.starts_with('\\')) {
      const Text escape = TakeEscape(rest);
      const std::optional<CharacterClass> found = FindClass(escape);
      out += found ? found->WithinBrackets() : ForRe2(escape);
    } else if (rest.starts_with("[:")) {
      out += TakeThrough(rest, ":]");
    } else if (rest.starts_with('[') || IsOneOf(rest.substr(0, 2), "&& -- ~~")) {
      // RE2 would take these for plain characters.
      return Status::NotImplemented("nested character classes, and operations on classes, are not ",
                                    "supported; write \\", rest.front(), " for the character");
    } else {
      out += Take(rest, 1);
    }
  }
  return out.append(Take(rest, 1));
}

/// The length of the `{2}`, `{2,}` or `{2,5}` that `text` starts with, or 0.
size_t RepetitionSize(Text text) {
  if (text.size() < 3 || text[0] != '{' || !IsDigit(text[1])) return 0;
  size_t end = text.find_first_not_of("0123456789", 1);
  if (end != Text::npos && text[end] == ',') end = text.find_first_not_of("0123456789", end + 1);
  return end != Text::npos && text[end] == '}' ? end + 1 : 0;
}

/// Writes the forms of a `Regex`, one piece of the pattern at a time.
class Translator {
 public:
  Result<Regex> Translate(Text pattern, Text flags) && {
    if (!flags.empty()) AddSyntax(std::string("(?").append(flags).append(")"));
    for (Text rest = pattern; !rest.empty();) {
      if (rest.starts_with('\\')) {
        ARROW_RETURN_NOT_OK(Escape(rest));
      } else if (rest.starts_with('[')) {
        ARROW_ASSIGN_OR_RAISE(const std::string members, TranslateClass(rest));
        AddAtom(members);
      } else if (rest.starts_with('(')) {
        Group(rest);
      } else if (const size_t size = RepetitionSize(rest); size > 0) {
        AddSyntax(Take(rest, size));
      } else if (IsOneOf(rest.substr(0, 1), ") | ^ $ * + ?")) {
        AddSyntax(Take(rest, 1));
      } else {
        AddAtom(TakeCharacter(rest));
      }
    }
    if (!has_boundary_) regex_.framed.clear();
    return std::move(regex_);
  }

 private:
  /// Adds what matches no character by itself.
  void AddSyntax(Text text) {
    regex_.pattern += text;
    regex_.framed += text;
    regex_.without_boundaries += text;
  }

  /// Adds what matches one character.
  void AddAtom(Text atom) {
    regex_.pattern += atom;
    regex_.framed += FramedAtom(atom);
    regex_.without_boundaries += atom;
  }

  Status Escape(Text& rest) {
    const Text escape = TakeEscape(rest);
    const bool named_boundary =
        escape == R"(\b)" && rest.starts_with('{') && RepetitionSize(rest) == 0;
    if (named_boundary || IsOneOf(escape, R"(\< \>)")) {
      // RE2 would take these for plain characters.
      return Status::NotImplemented(R"(\<, \> and \b{...} are not supported; write \b for the )",
                                    "edge of a word, or leave out the backslash for the character");
    }
    if (escape == R"(\C)") return Status::NotImplemented(R"(\C could split a character; write .)");
    if (escape == R"(\Q)") {
      const Text quoted = TakeThrough(rest, R"(\E)");
      Literal(quoted.substr(0, quoted.find(R"(\E)")));
    } else if (IsOneOf(escape, R"(\b \B)")) {
      has_boundary_ = true;
      regex_.pattern += escape;
      regex_.framed += escape;
      regex_.without_boundaries += "(?:)";
    } else if (IsOneOf(escape, R"(\A \z)")) {
      AddSyntax(escape);
    } else {
      const std::optional<CharacterClass> found = FindClass(escape);
      AddAtom(found ? found->Alone() : ForRe2(escape));
    }
    return Status::OK();
  }

  void Literal(Text text) {
    while (!text.empty()) {
      const Text character = TakeCharacter(text);
      const bool special = std::ispunct(static_cast<uint8_t>(character.front())) != 0;
      AddAtom(std::string(special ? "\\" : "").append(character));
    }
  }

  /// Takes the opening of a group, or flags like `(?i)`.
  void Group(Text& rest) {
    const bool named =
        rest.starts_with("(?P<") ||
        (rest.starts_with("(?<") && !rest.starts_with("(?<=") && !rest.starts_with("(?<!"));
    if (!named && rest.starts_with("(?")) {
      AddSyntax(Take(rest, std::min(rest.find_first_of(":)"), rest.size()) + 1));
      return;
    }
    AddSyntax(std::string("(?P<g").append(std::to_string(++regex_.groups)).append(">"));
    TakeThrough(rest, named ? "<" : "(");
    if (!named) return;
    regex_.group_by_name.emplace(rest.substr(0, rest.find('>')), regex_.groups);
    TakeThrough(rest, ">");
  }

  Regex regex_;
  bool has_boundary_ = false;
};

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
  return Translator().Translate(pattern, flags);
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
