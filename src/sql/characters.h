// Small operations on UTF-8 text. A character is a code point.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace pennon::sql {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool StartsCharacter(char c) { return (static_cast<uint8_t>(c) & 0xC0) != 0x80; }

inline std::string LowerAscii(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

inline std::string_view TrimSpace(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

inline int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}

/// The first `count` characters, or as many as there are.
inline std::string_view FirstCharacters(std::string_view text, int64_t count) {
  size_t end = 0;
  for (; count > 0 && end < text.size(); --count) {
    ++end;
    while (end < text.size() && !StartsCharacter(text[end])) ++end;
  }
  return text.substr(0, end);
}

/// What follows the first `count` characters.
inline std::string_view SkipCharacters(std::string_view text, int64_t count) {
  return text.substr(FirstCharacters(text, count).size());
}

/// The last `count` characters, or as many as there are.
inline std::string_view LastCharacters(std::string_view text, int64_t count) {
  size_t begin = text.size();
  for (; count > 0 && begin > 0; --count) {
    --begin;
    while (begin > 0 && !StartsCharacter(text[begin])) --begin;
  }
  return text.substr(begin);
}

/// Removes the first character, if there is one, and returns it.
inline std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view first = FirstCharacters(text, 1);
  text.remove_prefix(first.size());
  return first;
}

/// The code point of the first character, or 0 if there is none.
inline int32_t CodePointOf(std::string_view text) {
  const std::string_view bytes = FirstCharacters(text, 1).substr(0, 4);
  if (bytes.empty()) return 0;
  int32_t code = static_cast<uint8_t>(bytes[0]) & (bytes.size() == 1 ? 0x7F : 0x7F >> bytes.size());
  for (const char byte : bytes.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

/// Whether `word` is one of `words`, which single spaces separate.
constexpr bool IsOneOf(std::string_view word, std::string_view words) {
  for (size_t begin = 0; begin < words.size();) {
    const size_t end = std::min(words.find(' ', begin), words.size());
    if (words.substr(begin, end - begin) == word) return true;
    begin = end + 1;
  }
  return false;
}

}  // namespace pennon::sql
