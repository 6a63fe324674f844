#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pennon::sql {

/// A pattern of LIKE: `%` stands for any characters, and `_` for one.
class LikePattern {
 public:
  /// The character `escape` makes the next one stand for itself. It may be empty.
  LikePattern(std::string_view pattern, std::string_view escape);

  bool Matches(std::string_view text) const;

 private:
  /// Some bytes, and then a number of `_`.
  struct Run {
    std::string literal;
    int64_t wildcards = 0;
  };

  /// What lies between two `%`. It matches a fixed number of characters.
  struct Piece {
    std::vector<Run> runs = {{}};
    int64_t characters = 0;
  };

  /// Removes a match from the start of `text`.
  static bool TakePrefix(const Piece& piece, std::string_view& text);

  /// Removes the first match from `text`, with all that precedes it.
  static bool TakeFirst(const Piece& piece, std::string_view& text);

  std::vector<Piece> pieces_;
};

}  // namespace pennon::sql
