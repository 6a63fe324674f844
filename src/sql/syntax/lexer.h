#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace pennon::sql {

struct Token {
  enum class Kind : uint8_t { kWord, kQuotedName, kNumber, kString, kBytes, kSymbol, kEnd };

  Kind kind;
  /// Quotes are removed and bytes decoded. A word keeps its case.
  std::string text;
  size_t offset;
  bool double_quoted = false;
};

/// The tokens of `text`, without spaces and comments. The last is `kEnd`.
Result<std::vector<Token>> Tokenize(std::string_view text);

/// Removes a quoted run from the start of `text`, whose first byte is the quote, and returns its
/// contents. A doubled quote stands for itself. Gives nothing if the run is not closed.
std::optional<std::string> TakeQuoted(std::string_view& text);

}  // namespace pennon::sql
