// Small JSON objects, such as a tag's file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace pennon {

/// Some of an object's members. One that is null or missing is not here.
struct JsonMembers {
  std::map<std::string, int64_t> integers;
  std::map<std::string, std::string> strings;
};

/// Reads the named members, and ignores all others.
Result<JsonMembers> ParseJsonObject(std::string text, const std::vector<std::string>& integers,
                                    const std::vector<std::string>& strings);

}  // namespace pennon
