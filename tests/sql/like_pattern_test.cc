#include "sql/functions/like_pattern.h"

#include <random>

#include <gtest/gtest.h>

#include "sql/characters.h"

namespace pennon::sql {
namespace {

/// The definition, by backtracking.
bool Matches(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  if (pattern.starts_with('%')) {
    return Matches(pattern.substr(1), text) ||
           (!text.empty() && Matches(pattern, SkipCharacters(text, 1)));
  }
  const bool any = pattern.starts_with('_');
  if (pattern.starts_with('!') && pattern.size() > 1) pattern.remove_prefix(1);
  const std::string_view wanted = TakeCharacter(pattern);
  const std::string_view found = TakeCharacter(text);
  return !found.empty() && (any || found == wanted) && Matches(pattern, text);
}

TEST(LikePattern, AgreesWithBacktracking) {
  std::mt19937 random(1);
  const auto word = [&](const std::vector<std::string_view>& alphabet) {
    std::string text;
    for (auto count = random() % 7; count > 0; --count)
      text += alphabet[random() % alphabet.size()];
    return text;
  };
  int matches = 0;
  for (int round = 0; round < 100'000; ++round) {
    const std::string pattern = word({"a", "é", "%", "%", "_", "!"});
    const std::string text = word({"a", "a", "é", "é", "%", "!"});
    const bool expected = Matches(pattern, text);
    ASSERT_EQ(LikePattern(pattern, "!").Matches(text), expected) << text << " LIKE " << pattern;
    matches += expected ? 1 : 0;
  }
  EXPECT_GT(matches, 5'000);
}

}  // namespace
}  // namespace pennon::sql
