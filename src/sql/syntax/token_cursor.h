#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/syntax/lexer.h"

namespace pennon::sql {

/// Walks the result of `Tokenize`, and stays on its last token. Keywords are given in lower case.
class TokenCursor {
 public:
  explicit TokenCursor(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& Take() {
    const Token& token = Peek();
    ++next_;
    return token;
  }

  /// A word in lower case, or a symbol. Empty for any other token.
  std::string Keyword(size_t ahead = 0) const {
    const Token& token = Peek(ahead);
    const bool bare = token.kind == Token::Kind::kWord || token.kind == Token::Kind::kSymbol;
    return bare ? LowerAscii(token.text) : std::string();
  }

  /// Takes the next token if it is `keyword`.
  bool Accept(std::string_view keyword) {
    if (Keyword() != keyword) return false;
    Take();
    return true;
  }

  Status Expect(std::string_view keyword) {
    return Accept(keyword) ? Status::OK() : Expected(Quoted(keyword));
  }

  /// The error for a next token that is not `wanted`.
  Status Expected(std::string_view wanted) const {
    const Token& token = Peek();
    const std::string found = token.kind == Token::Kind::kEnd     ? "the end"
                              : token.kind == Token::Kind::kBytes ? "bytes"
                                                                  : Quoted(token.text);
    return At(token.offset, Status::Invalid("expected ", wanted, ", found ", found));
  }

  /// The error for valid SQL, at the next token, that we lack.
  Status Unsupported(std::string_view what) const {
    return At(Peek().offset, Status::NotImplemented(what, " is not supported"));
  }

 private:
  std::vector<Token> tokens_;
  size_t next_ = 0;
};

}  // namespace pennon::sql
