#include "sql/mentions.h"

#include <algorithm>
#include <map>

#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/syntax/lexer.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {
namespace {

constexpr std::string_view kClockFunctions =
    "now current_timestamp current_date current_time today";
constexpr std::string_view kRandomFunctions = "random rand uuid";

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

/// The first of the functions `names` that an expression calls, or nothing.
Result<std::string> FirstCallOf(std::string_view expression, std::string_view names) {
  std::string function;
  ARROW_RETURN_NOT_OK(ForEachNode(expression, [&](const Syntax& node) {
    const bool named = node.kind == Syntax::Kind::kCall && IsOneOf(node.text, names);
    if (named && function.empty()) function = node.text;
  }));
  return function;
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
  ARROW_RETURN_NOT_OK(ForEachNode(expression, [&](const Syntax& lambda) {
    if (lambda.kind != Syntax::Kind::kLambda) return;
    ForEachNode(lambda, [&](const Syntax& node) {
      if (node.kind == Syntax::Kind::kColumn) found[node.offset].in_lambda = true;
    });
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
  return FirstCallOf(expression, std::string(kClockFunctions).append(" ").append(kRandomFunctions));
}

Status CheckFilterIsRepeatable(std::string_view filter) {
  if (filter.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::string function, FirstCallOf(filter, kRandomFunctions));
  if (function.empty()) return Status::OK();
  return Status::Invalid("filter: a job may test a row more than once, so it cannot use ", function,
                         "(). Store the random values in a column first, or sample by a hash, as "
                         "in md5(CAST(id AS string)) < '1'");
}

bool HaveSameTokens(std::string_view one, std::string_view other) {
  const auto left = Tokenize(one);
  const auto right = Tokenize(other);
  const auto meaning = [](const Token& token) {
    return std::tie(token.kind, token.text, token.double_quoted);
  };
  return left.ok() && right.ok() && std::ranges::equal(*left, *right, {}, meaning, meaning);
}

std::string SpellName(std::string_view name, bool always_quoted) {
  const Result<Syntax> bare = Parse(name);
  if (!always_quoted && bare.ok() && bare->kind == Syntax::Kind::kColumn && bare->text == name)
    return bare->text;
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

}  // namespace pennon::sql
