#include "sql/functions/registry.h"

#include <map>
#include <ranges>
#include <vector>

#include "sql/diagnostics.h"
#include "sql/syntax/parser.h"

namespace pennon::sql {
namespace {

Status CheckCount(const Function& function, size_t count) {
  const size_t fewest = function.fewest_args;
  const size_t most = function.most_args;
  if (count >= fewest && count <= most) return Status::OK();
  std::string wanted = std::to_string(fewest);
  if (most != fewest) wanted += most == kAnyNumber ? " or more" : " to " + std::to_string(most);
  return Status::Invalid("expected ", wanted, most == 1 ? " argument" : " arguments", ", found ",
                         count);
}

const std::map<std::string_view, const Function*>& FunctionsByName() {
  static const auto* const by_name = [] {
    auto* all = new std::map<std::string_view, const Function*>;
    for (const Function& function : AllFunctions()) {
      for (const auto word : std::views::split(function.names, ' ')) {
        all->emplace(std::string_view(word.begin(), word.end()), &function);
      }
    }
    return all;
  }();
  return *by_name;
}

}  // namespace

std::span<const Function> AllFunctions() {
  static const auto* const functions = [] {
    auto* all = new std::vector<Function>;
    for (const auto family :
         {ConditionalFunctions(), DateFunctions(), DigestFunctions(), JsonFunctions(),
          ListAccessFunctions(), ListBuildingFunctions(), ListEditFunctions(),
          ListSearchFunctions(), ListTextFunctions(), MapFunctions(), MathFunctions(),
          PatternFunctions(), StringFunctions(), StringPartFunctions(), StructFunctions(),
          TimeFunctions(), TypeFunctions(), VectorFunctions()}) {
      all->insert(all->end(), family.begin(), family.end());
    }
    return all;
  }();
  return *functions;
}

Result<NodePtr> BindCall(std::string_view name, const Nodes& args) {
  constexpr std::string_view kListPrefix = "list_";
  const auto& functions = FunctionsByName();
  std::string usual(name);
  if (name.starts_with(kListPrefix) && !functions.contains(name)) {
    usual.replace(0, kListPrefix.size(), "array_");
  }
  if (const auto found = functions.find(usual); found != functions.end()) {
    ARROW_RETURN_NOT_OK(In(CheckCount(*found->second, args.size()), name));
    return In(found->second->bind(args), name);
  }
  if (TakesLambda(name)) {
    return Status::Invalid(name, ": expected a list and a function of its items, like x -> x > 0");
  }
  const auto keys = std::views::keys(functions);
  const std::vector<std::string_view> others(keys.begin(), keys.end());
  const auto longer = std::ranges::find_if(others, [&](std::string_view other) {
    return other.starts_with(usual) && 4 * usual.size() >= 3 * other.size();
  });
  const auto nearest =
      longer != others.end() ? *longer : NearestName(usual, others, Likeness::kClose);
  if (!nearest) return Status::Invalid("unknown function ", Quoted(name));
  return Status::Invalid("unknown function ", Quoted(name), "; did you mean '", *nearest, "'?");
}

}  // namespace pennon::sql
