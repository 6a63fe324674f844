#include "sql/functions/registry.h"

#include <ranges>
#include <vector>

#include "sql/diagnostics.h"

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

}  // namespace

Result<NodePtr> BindCall(std::string_view name, const Nodes& args) {
  std::vector<std::string_view> others;
  for (const auto family : {ConditionalFunctions(), DateFunctions(), ListFunctions(),
                            MathFunctions(), PatternFunctions(), StringFunctions()}) {
    for (const Function& function : family) {
      for (const auto word : std::views::split(function.names, ' ')) {
        if (others.emplace_back(word.begin(), word.end()) != name) continue;
        ARROW_RETURN_NOT_OK(In(CheckCount(function, args.size()), name));
        return In(function.bind(args), name);
      }
    }
  }
  const auto nearest = NearestName(name, others);
  if (!nearest) return Status::Invalid("unknown function ", Quoted(name));
  return Status::Invalid("unknown function ", Quoted(name), "; did you mean '", *nearest, "'?");
}

}  // namespace pennon::sql
