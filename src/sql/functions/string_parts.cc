// Functions that take a string for a sequence of parts, words or characters.
#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "sql/characters.h"
#include "sql/eval/cast.h"
#include "sql/functions/arguments.h"
#include "sql/functions/character_classes.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

/// A negative position counts from the end.
Result<Text> Part(Text text, Text separator, int64_t position) {
  if (position == 0) return Status::Invalid("the parts of a string are counted from 1");
  const int64_t step = position > 0 ? 1 : -1;
  for (;; position -= step) {
    size_t at = Text::npos;
    if (!separator.empty()) at = step > 0 ? text.find(separator) : text.rfind(separator);
    if (at == Text::npos) return position == step ? text : Text();
    const Text before = text.substr(0, at);
    const Text after = text.substr(at + separator.size());
    if (position == step) return step > 0 ? before : after;
    text = step > 0 ? after : before;
  }
}

Result<NodePtr> SplitPart(const Nodes& args) {
  return OfArguments<Text, Text, Text, int64_t>(args, Part);
}

/// The first `count` parts with their separators, or the last ones for a negative count.
Text OuterParts(Text text, Text separator, int64_t count) {
  if (count == 0 || separator.empty()) return {};
  Text rest = text;
  for (int64_t left = count; left != 0; left -= count > 0 ? 1 : -1) {
    const size_t at = count > 0 ? rest.find(separator) : rest.rfind(separator);
    if (at == Text::npos) return text;
    rest = count > 0 ? rest.substr(at + separator.size()) : rest.substr(0, at);
  }
  const size_t dropped = rest.size() + separator.size();
  return count > 0 ? text.substr(0, text.size() - dropped) : text.substr(dropped);
}

Result<NodePtr> SubstringIndex(const Nodes& args) {
  return OfArguments<Text, Text, Text, int64_t>(args, OuterParts, arrow::utf8());
}

/// The position of a string among parts that commas separate, or 0.
Result<NodePtr> FindInSet(const Nodes& args) {
  const auto find = [](Text wanted, Text parts) -> int32_t {
    for (int32_t position = 1; position < INT32_MAX; ++position) {
      const size_t comma = parts.find(',');
      if (parts.substr(0, comma) == wanted) return position;
      if (comma == Text::npos) break;
      parts.remove_prefix(comma + 1);
    }
    return 0;
  };
  return OfArguments<int32_t, Text, Text>(args, find, arrow::int32());
}

Result<std::string> Overlaid(Text text, Text part, int64_t start, int64_t count) {
  if (start < 1) return Status::Invalid("the characters of a string are counted from 1");
  if (count < 0) return Status::Invalid("cannot replace ", count, " characters");
  const Text before = FirstCharacters(text, start - 1);
  return std::string(before).append(part).append(SkipCharacters(text.substr(before.size()), count));
}

/// Without a count, it replaces as many characters as it puts in.
Result<NodePtr> Overlay(const Nodes& args) {
  if (args.size() == 4)
    return OfArguments<Text, Text, Text, int64_t, int64_t>(args, Overlaid, arrow::utf8());
  const auto overlay = [](Text text, Text part, int64_t start) {
    return Overlaid(text, part, start, CountCharacters(part));
  };
  return OfArguments<Text, Text, Text, int64_t>(args, overlay, arrow::utf8());
}

Result<NodePtr> Levenshtein(const Nodes& args) {
  const auto distance = [characters = std::vector<int32_t>(), costs = std::vector<int64_t>()](
                            Text a, Text b) mutable {
    if (a.size() < b.size()) std::swap(a, b);
    characters.clear();
    while (!b.empty()) characters.push_back(CodePointOf(TakeCharacter(b)));
    // The distances of what has been read of `a` to each start of `b`.
    costs.resize(characters.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    while (!a.empty()) {
      const int32_t character = CodePointOf(TakeCharacter(a));
      int64_t diagonal = costs[0]++;
      for (size_t i = 0; i < characters.size(); ++i) {
        const int64_t replaced = diagonal + (characters[i] == character ? 0 : 1);
        diagonal = costs[i + 1];
        costs[i + 1] = std::min({replaced, diagonal + 1, costs[i] + 1});
      }
    }
    return costs.back();
  };
  ARROW_ASSIGN_OR_RAISE(const NodePtr wide,
                        (OfArguments<int64_t, Text, Text>(args, distance, arrow::int64())));
  const bool large = CountType(args[0])->bit_width() == 64;
  return Cast(wide, CountType(args[large ? 0 : 1]), OnBadValue::kNull);
}

/// Removes the first run of letters and digits, with all before it. Empty if there is none.
Text TakeWord(Text& text) {
  while (!text.empty() && !IsAlphanumeric(text)) TakeCharacter(text);
  const Text start = text;
  while (!text.empty() && IsAlphanumeric(text)) TakeCharacter(text);
  return start.substr(0, start.size() - text.size());
}

Result<NodePtr> ContainsTokens(const Nodes& args) {
  const auto contains = [](Text text, Text words) {
    for (Text wanted = TakeWord(words); !wanted.empty(); wanted = TakeWord(words)) {
      Text rest = text;
      while (TakeWord(rest) != wanted) {
        if (rest.empty()) return false;
      }
    }
    return true;
  };
  return OfArguments<bool, Text, Text>(args, contains, arrow::boolean());
}

constexpr auto kStringPartFunctions = std::to_array<Function>({
    {"split_part", 3, 3, SplitPart},
    {"substr_index substring_index", 3, 3, SubstringIndex},
    {"find_in_set", 2, 2, FindInSet},
    {"overlay", 3, 4, Overlay},
    {"levenshtein", 2, 2, Levenshtein},
    {"contains_tokens", 2, 2, ContainsTokens},
});

}  // namespace

std::span<const Function> StringPartFunctions() { return kStringPartFunctions; }

}  // namespace pennon::sql
