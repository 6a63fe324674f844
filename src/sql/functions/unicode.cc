#include "sql/functions/unicode.h"

#include <array>
#include <span>
#include <string_view>

#include <arrow/compute/api.h>

#include "codec/utf8.h"
#include "sql/characters.h"
#include "sql/eval/row_wise.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

/// The bytes of all rows together.
template <typename Offset>
Text BytesOf(const arrow::ArrayData& data) {
  if (data.length == 0 || !data.buffers[2]) return {};
  const auto* offsets = data.GetValues<Offset>(1);
  const auto* bytes = data.buffers[2]->data_as<char>();
  return {bytes + offsets[0], bytes + offsets[data.length]};
}

Text BytesOf(const Datum& texts) {
  return texts.type()->id() == arrow::Type::LARGE_STRING ? BytesOf<int64_t>(*texts.array())
                                                         : BytesOf<int32_t>(*texts.array());
}

bool AllAscii(const Datum& texts) {
  constexpr size_t kBlock = 4096;  // Stops soon after the first other byte.
  const Text bytes = BytesOf(texts);
  for (size_t begin = 0; begin < bytes.size(); begin += kBlock) {
    if (!codec::AllAscii(AsBytes(bytes.substr(begin, kBlock)))) return false;
  }
  return true;
}

/// Arrow maps one character to one, whatever its neighbours. These go first, where that is wrong.
struct SpecialCase {
  Text character;
  Text replacement;
  /// A regular expression, if the neighbours matter.
  Text pattern;
};

constexpr auto kSpecialUpper = std::to_array<SpecialCase>({
    {"ß", "SS"},
    {"ŉ", "\u02BCN"},
    {"ǰ", "J\u030C"},
    {"\u0390", "\u0399\u0308\u0301"},
    {"\u03B0", "\u03A5\u0308\u0301"},
    {"և", "ԵՒ"},
    {"ﬀ", "FF"},
    {"ﬁ", "FI"},
    {"ﬂ", "FL"},
    {"ﬃ", "FFI"},
    {"ﬄ", "FFL"},
    {"ﬅ", "ST"},
    {"ﬆ", "ST"},
});

constexpr auto kSpecialLower = std::to_array<SpecialCase>({
    {"İ", "i\u0307"},
    {"Σ", R"(\1ς\2)", R"(([\p{Lu}\p{Ll}]\pM*)Σ(\pM*(?:$|[^\p{Lu}\p{Ll}\pM])))"},
});

Result<Datum> ReplaceSpecial(Datum texts, std::span<const SpecialCase> cases, const Rows& rows) {
  for (const SpecialCase& special : cases) {
    if (BytesOf(texts).find(special.character) == Text::npos) continue;
    const bool plain = special.pattern.empty();
    const arrow::compute::ReplaceSubstringOptions options(
        std::string(plain ? special.character : special.pattern), std::string(special.replacement));
    ARROW_ASSIGN_OR_RAISE(texts, Call(plain ? "replace_substring" : "replace_substring_regex",
                                      {texts}, rows, &options));
  }
  return texts;
}

}  // namespace

Result<Datum> CharacterCounts(const Datum& texts, const Rows& rows) {
  return Call(AllAscii(texts) ? "binary_length" : "utf8_length", {texts}, rows);
}

Result<Datum> ToUpperCase(const Datum& texts, const Rows& rows) {
  if (AllAscii(texts)) return Call("ascii_upper", {texts}, rows);
  ARROW_ASSIGN_OR_RAISE(const Datum simple, ReplaceSpecial(texts, kSpecialUpper, rows));
  return Call("utf8_upper", {simple}, rows);
}

Result<Datum> ToLowerCase(const Datum& texts, const Rows& rows) {
  if (AllAscii(texts)) return Call("ascii_lower", {texts}, rows);
  ARROW_ASSIGN_OR_RAISE(const Datum simple, ReplaceSpecial(texts, kSpecialLower, rows));
  return Call("utf8_lower", {simple}, rows);
}

Result<Datum> FoldCase(const Datum& texts, const Rows& rows) {
  if (AllAscii(texts)) return Call("ascii_lower", {texts}, rows);
  // Going through the upper case brings the two small sigmas together.
  ARROW_ASSIGN_OR_RAISE(const Datum upper, Call("utf8_upper", {texts}, rows));
  return Call("utf8_lower", {upper}, rows);
}

Result<Datum> ToTitleCase(const Datum& texts, const Rows& rows) {
  // Arrow also starts a word after a digit, so those characters are taken from the lower case.
  ARROW_ASSIGN_OR_RAISE(const Datum title, Call("utf8_title", {texts}, rows));
  ARROW_ASSIGN_OR_RAISE(const Datum lower, Call("utf8_lower", {texts}, rows));
  std::string out;
  return MapRows<Text, Text, Text>(texts.type(), {title, lower}, rows, [&](Text a, Text b) -> Text {
    out.clear();
    while (!a.empty()) {
      const Text as_title = TakeCharacter(a);
      const Text as_lower = TakeCharacter(b);
      out += !out.empty() && IsDigit(out.back()) ? as_lower : as_title;
    }
    return out;
  });
}

}  // namespace pennon::sql
