// Small JSON objects, such as a tag's file.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace pennon {

/// The members to read, by their types.
struct JsonNames {
  std::vector<std::string> integers;
  std::vector<std::string> strings;
  std::vector<std::string> integer_lists;
  std::vector<std::string> string_lists;
};

/// Some of an object's members. One that is null or missing is not here.
struct JsonMembers {
  std::map<std::string, int64_t> integers;
  std::map<std::string, std::string> strings;
  std::map<std::string, std::vector<int64_t>> integer_lists;
  std::map<std::string, std::vector<std::string>> string_lists;

  /// One object, without spaces. It leaves out empty strings and lists.
  std::string Serialize() const;
};

/// Reads the named members, and ignores all others.
Result<JsonMembers> ParseJsonObject(std::string text, const JsonNames& names);

/// All members of an object, each as JSON text, so that those which are not understood can be kept.
using JsonTexts = std::map<std::string, std::string>;

/// The texts have no spaces but in strings. Names stay as they are spelled between their quotes.
Result<JsonTexts> SplitJsonObject(const std::string& text);
std::string JoinJsonObject(const JsonTexts& members);
std::string QuoteJson(const std::string& text);

}  // namespace pennon
