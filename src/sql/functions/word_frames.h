// Makes `\b` and `\B` know Unicode. RE2 takes only ASCII letters, digits and `_` for the characters
// of a word, and cannot look around a match. So each character of a text is put in a frame:
//
//     edge  0x01  character  edge
//
// The edge is `_` for a word character, a line feed for a line feed, and otherwise a space. Between
// two frames, RE2's own `\b`, `\B`, `^` and `$` then give the right answers. A framed pattern
// matches a whole frame where the plain one matches a character. An edge is followed by 0x01 only
// at the start of a frame, so no match begins inside one, unless the match is empty.
#pragma once

#include <string>
#include <string_view>

#include "sql/eval/node.h"

namespace pennon::sql {

/// The pattern for a frame around what `atom`, a pattern for one character, matches.
std::string FramedAtom(std::string_view atom);

/// Frames the plain characters in a result of `TranslateReplacement`.
std::string FramedReplacement(std::string_view replacement);

/// The first word character beyond ASCII in an array of strings. If this is empty, RE2's `\b` is
/// right without frames.
Result<std::string_view> FirstNonAsciiWordCharacter(const Datum& texts, const Rows& rows);

/// Both take and give an array of strings.
Result<Datum> AddFrames(const Datum& texts, const Rows& rows);
Result<Datum> RemoveFrames(const Datum& texts, const Rows& rows);

/// Takes the frames off one string.
std::string WithoutFrames(std::string_view framed);

}  // namespace pennon::sql
