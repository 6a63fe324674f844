#include "sql/functions/character_classes.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/util/utf8.h>

#include "base/fork_safe_mutex.h"
#include "sql/characters.h"
#include "sql/functions/unicode_properties.h"

namespace pennon::sql {
namespace {

using arrow::Datum;

// Lance knows Unicode 16, and the RE2 in Arrow an earlier version. The lists add what is missing.
constexpr std::string_view kWordMembers =
    // Letters, marks, digits, connectors and the two joiners.
    R"(\pL\pM\p{Nl}\p{Nd}\p{Pc}\x{200C}-\x{200D})"
    // Letters in circles and squares, which are alphabetic although they are symbols.
    R"(\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189})"
    // New in Unicode 16.
    R"(\x{897}-\x{897}\x{1C89}-\x{1C8A}\x{A7CB}-\x{A7CD}\x{A7DA}-\x{A7DC}\x{105C0}-\x{105F3})"
    R"(\x{10D40}-\x{10D65}\x{10D69}-\x{10D6D}\x{10D6F}-\x{10D85}\x{10EC2}-\x{10EC4})"
    R"(\x{10EFC}-\x{10EFC}\x{11380}-\x{11389}\x{1138B}-\x{1138B}\x{1138E}-\x{1138E})"
    R"(\x{11390}-\x{113B5}\x{113B7}-\x{113C0}\x{113C2}-\x{113C2}\x{113C5}-\x{113C5})"
    R"(\x{113C7}-\x{113CA}\x{113CC}-\x{113D3}\x{113E1}-\x{113E2}\x{116D0}-\x{116E3})"
    R"(\x{11BC0}-\x{11BE0}\x{11BF0}-\x{11BF9}\x{11F5A}-\x{11F5A}\x{13460}-\x{143FA})"
    R"(\x{16100}-\x{16139}\x{16D40}-\x{16D6C}\x{16D70}-\x{16D79}\x{18CFF}-\x{18CFF})"
    R"(\x{1CCF0}-\x{1CCF9}\x{1E5D0}-\x{1E5FA})";

constexpr std::string_view kDigitMembers =
    R"(\p{Nd})"
    // New in Unicode 16.
    R"(\x{10D40}-\x{10D49}\x{116D0}-\x{116E3}\x{11BF0}-\x{11BF9}\x{16130}-\x{16139})"
    R"(\x{16D70}-\x{16D79}\x{1CCF0}-\x{1CCF9}\x{1E5F1}-\x{1E5FA})";

constexpr std::string_view kSpaceMembers = R"(\t-\r\x85\pZ)";

constexpr char32_t kLastCodePoint = 0x10FFFF;

/// The characters that may be in a class: all but the surrogates and the planes that Unicode
/// leaves empty.
std::string Candidates() {
  constexpr auto kSpans = std::to_array<std::pair<wchar_t, wchar_t>>(
      {{0, 0xD7FF}, {0xE000, 0x3FFFF}, {0xE0000, kLastCodePoint}});
  std::wstring all;
  for (const auto& [first, last] : kSpans) {
    for (wchar_t code = first; code <= last; ++code) all += code;
  }
  return arrow::util::WideStringToUTF8(all).ValueOrDie();
}

/// For each code point, whether it is in a class. RE2 is asked, so that this agrees with its
/// tables.
std::vector<bool> FlagsOf(std::string_view members) {
  const arrow::compute::ReplaceSubstringOptions drop_others(
      std::string("[^").append(members).append("]+"), "");
  const Datum kept =
      arrow::compute::CallFunction("replace_substring_regex", {Datum(Candidates())}, &drop_others)
          .ValueOrDie();
  std::vector<bool> flags(kLastCodePoint + 1);
  for (auto rest = kept.scalar_as<arrow::StringScalar>().view(); !rest.empty();) {
    flags[CodePointOf(TakeCharacter(rest))] = true;
  }
  return flags;
}

std::string Escaped(char32_t code) {
  std::array<char, 8> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), uint32_t{code}, 16).ptr;
  return std::string(R"(\x{)").append(digits.data(), end).append("}");
}

/// RE2 cannot negate a class within another, so this lists the ranges of all other characters.
std::string AllBut(std::string_view members) {
  const std::vector<bool> inside = FlagsOf(members);
  std::string ranges;
  for (char32_t code = 0; code <= kLastCodePoint; ++code) {
    if (inside[code]) continue;
    if (code == 0 || inside[code - 1]) ranges += Escaped(code) + '-';
    if (code == kLastCodePoint || inside[code + 1]) ranges += Escaped(code);
  }
  return ranges;
}

}  // namespace

std::optional<CharacterClass> FindClass(std::string_view escape) {
  const std::string kind = LowerAscii(escape.substr(0, 2));
  const bool capital = kind != escape.substr(0, 2);
  if (kind == R"(\d)") return CharacterClass{std::string(kDigitMembers), capital};
  if (kind == R"(\s)") return CharacterClass{std::string(kSpaceMembers), capital};
  if (kind == R"(\w)") return CharacterClass{std::string(kWordMembers), capital};
  if (kind != R"(\p)" || escape.size() < 3) return std::nullopt;
  std::string_view name = escape.substr(2);
  if (name.starts_with('{') != name.ends_with('}') || name.starts_with("{^")) return std::nullopt;
  if (name.starts_with('{')) name = name.substr(1, name.size() - 2);
  UnicodeProperty property = FindProperty(name);
  if (!property.native) return CharacterClass{property.members, capital != property.negated};
  if (capital) property.members[1] = 'P';
  return CharacterClass{property.members};
}

std::string CharacterClass::Alone() const {
  return std::string(negated ? "[^" : "[").append(members).append("]");
}

std::string CharacterClass::WithinBrackets() const {
  if (!negated) return members;
  // Only the few classes that are listed here and in `unicode_properties.cc` are ever negated.
  static auto* const mutex = new ForkSafeMutex;
  static auto* const known = new std::map<std::string, std::string>;
  if (const std::lock_guard lock(*mutex); known->contains(members)) return known->at(members);
  const std::string others = AllBut(members);
  const std::lock_guard lock(*mutex);
  return (*known)[members] = others;
}

bool IsAlphanumeric(std::string_view text) {
  static const std::vector<bool> flags = FlagsOf(FindProperty("alphabetic").members + R"(\pN)");
  const auto code = static_cast<char32_t>(CodePointOf(text));
  return code <= kLastCodePoint && flags[code];
}

bool IsWordCharacter(std::string_view character) {
  static const std::vector<bool> words = FlagsOf(kWordMembers);
  const auto code = static_cast<char32_t>(CodePointOf(character));
  return code <= kLastCodePoint && words[code];
}

}  // namespace pennon::sql
