#include "sql/mentions.h"

#include <algorithm>
#include <map>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/syntax/lexer.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {
namespace {

template <typename Visit>
void ForEachNode(const Syntax& node, const Visit& visit) {
  visit(node);
  for (const Syntax& argument : node.args) ForEachNode(argument, visit);
}

template <typename Visit>
Status ForEachNode(std::string_view expression, const Visit& visit) {
  const Result<Syntax> root = Parse(expression);
  if (!root.ok()) return Explain(root.status(), expression);
  ForEachNode(*root, visit);
  return Status::OK();
}

}  // namespace

Result<std::vector<Mention>> MentionsIn(std::string_view expression) {
  std::map<size_t, Mention> found;
  ARROW_RETURN_NOT_OK(ForEachNode(expression, [&](const Syntax& node) {
    if (node.kind != Syntax::Kind::kColumn) return;
    const size_t length =
        node.exact ? TopOfPath(expression.substr(node.offset)).length : node.text.size();
    found[node.offset] = {node.text, node.exact, node.offset, length};
  }));
  std::vector<Mention> mentions;
  mentions.reserve(found.size());
  for (auto& [offset, mention] : found) mentions.push_back(std::move(mention));
  return mentions;
}

Mention TopOfPath(std::string_view path) {
  std::string_view rest = path;
  if (const auto name = path.starts_with('`') ? TakeQuoted(rest) : std::nullopt) {
    return {*name, true, 0, path.size() - rest.size()};
  }
  const std::string_view name = path.substr(0, path.find('.'));
  return {std::string(name), false, 0, name.size()};
}

Result<std::string> VolatileFunctionIn(std::string_view expression) {
  std::string function;
  ARROW_RETURN_NOT_OK(ForEachNode(expression, [&](const Syntax& node) {
    const bool varies = node.kind == Syntax::Kind::kCall &&
                        IsOneOf(node.text, "now current_timestamp current_date today random uuid");
    if (varies && function.empty()) function = node.text;
  }));
  return function;
}

bool HaveSameTokens(std::string_view one, std::string_view other) {
  const auto left = Tokenize(one);
  const auto right = Tokenize(other);
  const auto meaning = [](const Token& token) {
    return std::tie(token.kind, token.text, token.double_quoted);
  };
  return left.ok() && right.ok() && std::ranges::equal(*left, *right, {}, meaning, meaning);
}

std::string SpellName(std::string_view name) {
  const Result<Syntax> bare = Parse(name);
  if (bare.ok() && bare->kind == Syntax::Kind::kColumn && bare->text == name) return bare->text;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace pennon::sql
