#include "sql/syntax/lexer.h"

#include <array>
#include <charconv>
#include <utility>

#include "sql/characters.h"
#include "sql/diagnostics.h"

namespace pennon::sql {
namespace {

/// A symbol stands before those that it starts with.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"!~*", "->>", "<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "!~", "~*", "<<",
     ">>",  "->",  "@>",  "<@", "&&", "=",  "<",  ">",  "+",  "-",  "*",  "/",  "%",
     "(",   ")",   "[",   "]",  ",",  ".",  "~",  "&",  "|",  "^",  ":"});

bool IsWordPart(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || IsDigit(c) ||
         static_cast<uint8_t>(c) >= 0x80;
}

Result<std::string> DecodeHex(std::string digits) {
  if (digits.size() % 2 != 0) digits.insert(0, 1, '0');
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    uint8_t byte = 0;
    const char* end = digits.data() + i + 2;
    if (std::from_chars(digits.data() + i, end, byte, 16).ptr != end) {
      return Status::Invalid("expected hexadecimal digits");
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : size_(text.size()), rest_(text) {}

  Result<Token> Next() {
    ARROW_RETURN_NOT_OK(SkipBlanks());
    Token token{.kind = Token::Kind::kEnd, .offset = offset()};
    if (!rest_.empty()) ARROW_RETURN_NOT_OK(At(token.offset, Read(token)));
    return token;
  }

 private:
  size_t offset() const { return size_ - rest_.size(); }
  char Peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view TakeWhile(bool (*accepts)(char)) {
    return Take(std::ranges::find_if_not(rest_, accepts) - rest_.begin());
  }

  Status SkipBlanks() {
    while (true) {
      TakeWhile(IsSpace);
      if (rest_.starts_with("--")) {
        Take(rest_.find('\n'));
      } else if (rest_.starts_with("/*")) {
        const size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) {
          return At(offset(), Status::Invalid("this comment is not closed"));
        }
        Take(end + 2);
      } else {
        return Status::OK();
      }
    }
  }

  Status Read(Token& token) {
    const char first = Peek();
    if (first == '\'' || first == '"' || first == '`') {
      token.kind = first == '`' ? Token::Kind::kQuotedName : Token::Kind::kString;
      token.double_quoted = first == '"';
      return ReadQuoted().Value(&token.text);
    }
    if ((first == 'x' || first == 'X') && Peek(1) == '\'') {
      Take(1);
      token.kind = Token::Kind::kBytes;
      ARROW_ASSIGN_OR_RAISE(std::string digits, ReadQuoted());
      return DecodeHex(std::move(digits)).Value(&token.text);
    }
    if (rest_.starts_with("0x")) {
      Take(2);
      token.kind = Token::Kind::kBytes;
      return DecodeHex(std::string(TakeWhile(IsWordPart))).Value(&token.text);
    }
    if (IsDigit(first) || (first == '.' && IsDigit(Peek(1)))) {
      token.kind = Token::Kind::kNumber;
      return ReadNumber().Value(&token.text);
    }
    if (IsWordPart(first)) {
      token.kind = Token::Kind::kWord;
      token.text = TakeWhile(IsWordPart);
      return Status::OK();
    }
    for (const std::string_view symbol : kSymbols) {
      if (!rest_.starts_with(symbol)) continue;
      token.kind = Token::Kind::kSymbol;
      token.text = Take(symbol.size());
      return Status::OK();
    }
    return Status::Invalid("unexpected character ", Quoted(rest_.substr(0, 1)));
  }

  Result<std::string> ReadQuoted() {
    std::optional<std::string> text = TakeQuoted(rest_);
    if (!text) return Status::Invalid("this quote is not closed");
    return *std::move(text);
  }

  Result<std::string> ReadNumber() {
    std::string text(TakeWhile(IsDigit));
    if (Peek() == '.') {
      text += Take(1);
      text += TakeWhile(IsDigit);
    }
    const size_t mark = Peek(1) == '+' || Peek(1) == '-' ? 2 : 1;
    if ((Peek() == 'e' || Peek() == 'E') && IsDigit(Peek(mark))) {
      text += Take(mark);
      text += TakeWhile(IsDigit);
    }
    if (IsWordPart(Peek())) {
      return Status::Invalid("malformed number; a name that starts with a digit needs backticks");
    }
    return text;
  }

  size_t size_;
  std::string_view rest_;
};

}  // namespace

Result<std::vector<Token>> Tokenize(std::string_view text) {
  Lexer lexer(text);
  std::vector<Token> tokens;
  while (tokens.empty() || tokens.back().kind != Token::Kind::kEnd) {
    ARROW_ASSIGN_OR_RAISE(Token token, lexer.Next());
    tokens.push_back(std::move(token));
  }
  return tokens;
}

std::optional<std::string> TakeQuoted(std::string_view& text) {
  const char quote = text.front();
  std::string contents;
  for (size_t i = 1; i < text.size(); ++i) {
    const bool quoted = text[i] == quote;
    if (quoted) ++i;
    if (quoted && (i == text.size() || text[i] != quote)) {
      text.remove_prefix(i);
      return contents;
    }
    contents += text[i];
  }
  return std::nullopt;
}

}  // namespace pennon::sql
