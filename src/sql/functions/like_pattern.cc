#include "sql/functions/like_pattern.h"

#include "codec/search.h"
#include "sql/characters.h"

namespace pennon::sql {

LikePattern::LikePattern(std::string_view pattern, std::string_view escape) : pieces_(1) {
  while (!pattern.empty()) {
    std::string_view character = TakeCharacter(pattern);
    const bool escaped = character == escape && !pattern.empty();
    if (escaped) character = TakeCharacter(pattern);
    if (!escaped && character == "%") {
      pieces_.emplace_back();
      continue;
    }
    Piece& piece = pieces_.back();
    ++piece.characters;
    if (!escaped && character == "_") {
      ++piece.runs.back().wildcards;
    } else {
      if (piece.runs.back().wildcards > 0) piece.runs.emplace_back();
      piece.runs.back().literal += character;
    }
  }
}

bool LikePattern::Matches(std::string_view text) const {
  if (!TakePrefix(pieces_.front(), text)) return false;
  if (pieces_.size() == 1) return text.empty();
  // The earliest match leaves the most room for the rest, so there is no need to backtrack.
  for (size_t i = 1; i + 1 < pieces_.size(); ++i) {
    if (!TakeFirst(pieces_[i], text)) return false;
  }
  text = LastCharacters(text, pieces_.back().characters);
  return TakePrefix(pieces_.back(), text);
}

bool LikePattern::TakePrefix(const Piece& piece, std::string_view& text) {
  for (const Run& run : piece.runs) {
    if (!text.starts_with(run.literal)) return false;
    text.remove_prefix(run.literal.size());
    for (int64_t i = 0; i < run.wildcards; ++i) {
      if (TakeCharacter(text).empty()) return false;
    }
  }
  return true;
}

bool LikePattern::TakeFirst(const Piece& piece, std::string_view& text) {
  while (true) {
    const size_t start = codec::Find(text, piece.runs.front().literal);
    if (start == std::string_view::npos) return false;
    text.remove_prefix(start);
    if (std::string_view rest = text; TakePrefix(piece, rest)) {
      text = rest;
      return true;
    }
    if (TakeCharacter(text).empty()) return false;
  }
}

}  // namespace pennon::sql
