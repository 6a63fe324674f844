#include "io/remote/options.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/location.h"
#include "io/remote/known_options.h"

namespace pennon::io {

using arrow::internal::AsciiToLower;
using arrow::internal::AsciiToUpper;

std::optional<std::string> Environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

OptionReader::OptionReader(const StorageOptions& options,
                           std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes)
    environment_prefixes_.push_back(AsciiToUpper(prefix));
  for (const auto& [key, value] : options) {
    std::string name = AsciiToLower(key);
    const auto* prefix =
        std::ranges::find_if(prefixes, [&](std::string_view at) { return name.starts_with(at); });
    if (prefix != prefixes.end()) name.erase(0, prefix->size());
    options_.push_back({key, std::move(name), value});
  }
}

std::optional<std::string> OptionReader::Given(Names names) {
  const Option* found = nullptr;
  for (Option& option : options_) {
    if (std::ranges::count(names, option.name) == 0) continue;
    option.read = true;
    if (option.value.empty()) continue;
    if (found != nullptr && found->value != option.value) {
      Refuse(option.key, "contradicts '" + found->key + "'");
    }
    found = &option;
  }
  return found ? std::optional(found->value) : std::nullopt;
}

std::optional<std::string> OptionReader::Find(Names names) {
  std::optional<std::string> value = Given(names);
  for (const std::string& prefix : environment_prefixes_) {
    for (const std::string_view name : names) {
      if (!value) value = Environment(prefix + AsciiToUpper(name));
    }
  }
  return value;
}

std::optional<std::string> OptionReader::Text(Names names) {
  std::optional<std::string> value = Find(names);
  if (value && std::ranges::any_of(*value, [](unsigned char c) { return c < ' '; })) {
    Refuse(*names.begin(), "holds a line break or another control character");
  }
  return value;
}

bool OptionReader::Boolean(Names names, bool otherwise) {
  const auto text = Text(names);
  if (!text) return otherwise;
  const std::string name(*names.begin());
  const Result<bool> value = BooleanOption({{name, *text}}, name, otherwise);
  status_ &= value.status();
  return value.ValueOr(otherwise);
}

std::optional<int> OptionReader::Count(Names names) {
  const auto text = Text(names);
  if (!text) return std::nullopt;
  int count = -1;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, count).ptr != end || count < 0) {
    Refuse(*names.begin(), "must be a whole number");
  }
  return count;
}

std::optional<std::chrono::milliseconds> OptionReader::Duration(Names names) {
  static const std::map<std::string_view, int64_t> kUnits = {
      {"ms", 1},        {"millis", 1},       {"s", 1000},         {"sec", 1000},
      {"secs", 1000},   {"second", 1000},    {"seconds", 1000},   {"m", 60'000},
      {"min", 60'000},  {"mins", 60'000},    {"minute", 60'000},  {"minutes", 60'000},
      {"h", 3'600'000}, {"hour", 3'600'000}, {"hours", 3'600'000}};
  std::optional<std::string> text = Text(names);
  if (!text) return std::nullopt;
  std::erase(*text, ' ');
  std::chrono::milliseconds total{};
  std::string_view left = *text;
  while (!left.empty()) {
    constexpr double kMostUnits = 1e9;
    double count = 0;
    const std::string_view rest(
        std::from_chars(left.begin(), left.end(), count, std::chars_format::fixed).ptr, left.end());
    const auto unit = kUnits.find(rest.substr(0, rest.find_first_of("0123456789")));
    if (unit == kUnits.end() || !(count >= 0 && count < kMostUnits) || rest.size() == left.size())
      break;
    total += std::chrono::milliseconds(std::llround(count * static_cast<double>(unit->second)));
    left = rest.substr(unit->first.size());
  }
  if (left.empty() && total.count() > 0) return total;
  Refuse(*names.begin(), "must be a duration such as 500ms or 1m 30s");
  return std::nullopt;
}

StorageOptions OptionReader::FromOneSource(std::initializer_list<Names> options,
                                           std::string_view multi_line) {
  bool any_given = false;
  for (const Names names : options) any_given |= Given(names).has_value();
  StorageOptions values;
  for (const Names names : options) {
    if (any_given && !Given(names)) continue;
    const auto value = *names.begin() == multi_line ? Find(names) : Text(names);
    if (value) values[std::string(*names.begin())] = *value;
  }
  return values;
}

Status OptionReader::CheckRenewed(const StorageOptions& first,
                                  const StorageOptions& renewed) const {
  if (status_.ok() && std::ranges::equal(std::views::keys(first), std::views::keys(renewed))) {
    return Status::OK();
  }
  return Status::IOError("the renewed credentials are incomplete");
}

std::optional<ServerUrl> OptionReader::Endpoint(Names names, std::optional<std::string> otherwise) {
  const bool allow_http = Boolean({"allow_http"}, false);
  std::optional<std::string> text = Text(names);
  if (!text) text = std::move(otherwise);
  if (!text) return std::nullopt;
  const std::string_view name = *std::rbegin(names);
  const size_t scheme_end = std::min(text->find("://"), text->size());
  ServerUrl url{.scheme = AsciiToLower(text->substr(0, scheme_end))};
  std::string rest = text->substr(std::min(scheme_end + 3, text->size()));
  while (rest.ends_with('/')) rest.pop_back();
  url.host = rest.substr(0, rest.find('/'));
  url.path = rest.substr(url.host.size());
  if ((url.scheme != "http" && url.scheme != "https") || url.host.empty() ||
      rest.find_first_of("@?#= ") != std::string::npos) {
    Refuse(name, "must be a URL such as https://host:9000, without a password or a query");
  } else if (url.scheme == "http" && !allow_http) {
    Refuse(name, "is not encrypted; set allow_http to true to use " + url.ToString());
  }
  return url;
}

void OptionReader::Refuse(std::string_view name, std::string_view why) {
  status_ &= Status::Invalid("storage option '", name, "' ", why);
}

Status OptionReader::Finish(std::string_view scheme) {
  for (const Option& option : options_) {
    const auto advice = option.read ? std::nullopt : ObjectionTo(option.key, option.value);
    if (!advice) continue;
    Refuse(option.key, "is not supported for " + std::string(scheme) + ":// (" + *advice + ")");
  }
  return status_;
}

std::string Redact(std::string text, const std::vector<std::string>& secrets) {
  constexpr std::string_view kMask = "***";
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (const std::string& form : {secret, arrow::util::UriEscape(secret)}) {
      for (size_t at = text.find(form); at != std::string::npos;
           at = text.find(form, at + kMask.size())) {
        text.replace(at, form.size(), kMask);
      }
    }
  }
  return text;
}

}  // namespace pennon::io
