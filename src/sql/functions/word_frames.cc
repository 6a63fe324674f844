#include "sql/functions/word_frames.h"

#include "codec/utf8.h"
#include "sql/characters.h"
#include "sql/eval/row_wise.h"
#include "sql/functions/character_classes.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

void AppendFrame(Text character, char edge, std::string& out) {
  out += edge;
  out += '\x01';
  out += character;
  out += edge;
}

char EdgeFor(Text character) {
  if (character == "\n") return '\n';
  return IsWordCharacter(character) ? '_' : ' ';
}

}  // namespace

std::string FramedAtom(Text atom) {
  return std::string(R"((?:[_ \n]\x01)").append(atom).append(R"([_ \n]))");
}

std::string FramedReplacement(Text replacement) {
  std::string out;
  for (Text rest = replacement; !rest.empty();) {
    const Text part = FirstCharacters(rest, rest.starts_with('\\') ? 2 : 1);
    rest.remove_prefix(part.size());
    if (part.starts_with('\\') && IsDigit(part.back())) {
      out += part;  // A group's text has its frames already.
    } else {
      AppendFrame(part, ' ', out);
    }
  }
  return out;
}

Result<Text> FirstNonAsciiWordCharacter(const Datum& texts, const Rows& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, ValueReader<Text>::Of(texts, rows));
  for (int64_t row = 0; row < rows.length(); ++row) {
    if (!reader.IsValid(row) || codec::AllAscii(AsBytes(reader[row]))) continue;
    for (Text rest = reader[row]; !rest.empty();) {
      const Text character = TakeCharacter(rest);
      if (character.size() > 1 && IsWordCharacter(character)) return character;
    }
  }
  return Text();
}

Result<Datum> AddFrames(const Datum& texts, const Rows& rows) {
  std::string out;
  return MapRows<Text, Text>(texts.type(), {texts}, rows, [&](Text text) -> Text {
    out.clear();
    while (!text.empty()) {
      const Text character = TakeCharacter(text);
      AppendFrame(character, EdgeFor(character), out);
    }
    return out;
  });
}

Result<Datum> RemoveFrames(const Datum& texts, const Rows& rows) {
  return MapRows<Text, Text>(texts.type(), {texts}, rows, WithoutFrames);
}

std::string WithoutFrames(Text framed) {
  std::string out;
  while (!framed.empty()) {
    framed = SkipCharacters(framed, 2);
    out += TakeCharacter(framed);
    TakeCharacter(framed);
  }
  return out;
}

}  // namespace pennon::sql
