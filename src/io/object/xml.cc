#include "io/object/xml.h"

#include <charconv>
#include <optional>

namespace pennon::io {
namespace {

/// Servers escape only ASCII characters.
std::optional<char> Entity(std::string_view name) {
  if (name == "amp") return '&';
  if (name == "lt") return '<';
  if (name == "gt") return '>';
  if (name == "quot") return '"';
  if (name == "apos") return '\'';
  if (!name.starts_with('#')) return std::nullopt;
  const bool hex = name.starts_with("#x");
  name.remove_prefix(hex ? 2 : 1);
  int code = 0;
  const char* end = std::from_chars(name.begin(), name.end(), code, hex ? 16 : 10).ptr;
  if (end != name.end() || code <= 0 || code > 127) return std::nullopt;
  return static_cast<char>(code);
}

}  // namespace

std::vector<std::string_view> Elements(std::string_view xml, std::string_view name) {
  constexpr size_t kNone = std::string_view::npos;
  const std::string open = std::string("<").append(name);
  const std::string close = "</" + std::string(name) + ">";
  std::vector<std::string_view> found;
  for (size_t at = xml.find(open); at != kNone; at = xml.find(open)) {
    xml.remove_prefix(at + open.size());
    const size_t tag_end = xml.find('>');
    if (tag_end == kNone) break;
    // Another name that starts alike, or an empty element.
    if (tag_end > 0 && (xml[0] != ' ' || xml[tag_end - 1] == '/')) continue;
    xml.remove_prefix(tag_end + 1);
    const size_t end = xml.find(close);
    if (end == kNone) break;
    found.push_back(xml.substr(0, end));
    xml.remove_prefix(end);
  }
  return found;
}

std::optional<std::string> EscapeXml(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') return std::nullopt;
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return escaped;
}

std::string TextOf(std::string_view xml, std::string_view name) {
  constexpr size_t kLongestEntity = 8;
  const auto elements = Elements(xml, name);
  std::string text;
  for (std::string_view left = elements.empty() ? "" : elements[0]; !left.empty();) {
    const size_t end = left[0] == '&' ? left.substr(0, kLongestEntity).find(';') : 0;
    const auto entity =
        end > 0 && end < kLongestEntity ? Entity(left.substr(1, end - 1)) : std::nullopt;
    text += entity.value_or(left[0]);
    left.remove_prefix(entity ? end + 1 : 1);
  }
  return text;
}

}  // namespace pennon::io
