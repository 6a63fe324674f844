#include "io/remote/options.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/location.h"

namespace pennon::io {

using arrow::internal::AsciiToLower;
using arrow::internal::AsciiToUpper;

std::optional<std::string> Environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

OptionReader::OptionReader(const StorageOptions& options,
                           std::initializer_list<std::string_view> prefixes)
    : environment_prefix_(AsciiToUpper(*prefixes.begin())) {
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

std::optional<std::string> OptionReader::Text(Names names) {
  std::optional<std::string> value = Given(names);
  for (const std::string_view name : names) {
    if (!value) value = Environment(environment_prefix_ + AsciiToUpper(name));
  }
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
  static constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"ms", 1},     {"s", 1000},     {"sec", 1000},       {"seconds", 1000},
      {"m", 60'000}, {"min", 60'000}, {"minutes", 60'000}, {"h", 3'600'000}};
  const auto text = Text(names);
  if (!text) return std::nullopt;
  int count = 0;
  const std::string unit = arrow::internal::TrimString(
      std::from_chars(text->data(), text->data() + text->size(), count).ptr);
  for (const auto& [name, milliseconds] : kUnits) {
    if (name == unit && count > 0) return std::chrono::milliseconds(count * milliseconds);
  }
  Refuse(*names.begin(), "must be a duration such as 30s or 500ms");
  return std::nullopt;
}

std::optional<ServerUrl> OptionReader::Endpoint(Names names) {
  const bool allow_http = Boolean({"allow_http"}, false);
  const auto text = Text(names);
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
  // An object store is always durable. The key may be meant for a local base of the same table.
  Given({"fsync"});
  for (const Option& option : options_) {
    if (option.read) continue;
    Refuse(option.key, "is not supported for " + std::string(scheme) + ":// (see docs/storage.md)");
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
