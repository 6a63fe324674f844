// Reads the `storage_options` of an object store.
#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <vector>

#include "base/error.h"
#include "pennon/storage.h"

namespace pennon::io {

/// The value of an environment variable, or nothing if it is unset or empty.
std::optional<std::string> Environment(const std::string& name);

struct ServerUrl {
  /// `http` or `https`.
  std::string scheme;
  /// With its port, if it has one.
  std::string host;
  /// Empty, or like `/a/b`.
  std::string path;

  std::string ToString() const { return scheme + "://" + host + path; }
  bool operator==(const ServerUrl&) const = default;
};

/// Keys match in any case, with or without one of the store's prefixes, such as `aws_`. One that is
/// not given is looked up in the environment, in upper case behind the first prefix. Reading never
/// fails; `Finish` reports the first bad value, or else a key that nobody asked for.
class OptionReader {
 public:
  /// A key and its aliases, without a prefix.
  using Names = std::initializer_list<std::string_view>;

  OptionReader(const StorageOptions& options, std::initializer_list<std::string_view> prefixes);

  /// Does not look at the environment.
  std::optional<std::string> Given(Names names);
  std::optional<std::string> Text(Names names);
  bool Boolean(Names names, bool otherwise);
  std::optional<int> Count(Names names);
  /// A number and a unit, such as `30s` or `500ms`.
  std::optional<std::chrono::milliseconds> Duration(Names names);
  /// A URL, which must be encrypted unless the option `allow_http` is set.
  std::optional<ServerUrl> Endpoint(Names names);

  /// Records that the option is wrong. `why` must not quote a secret.
  void Refuse(std::string_view name, std::string_view why);
  Status Finish(std::string_view scheme);

 private:
  struct Option {
    std::string key;
    std::string name;
    std::string value;
    bool read = false;
  };

  std::string environment_prefix_;
  std::vector<Option> options_;
  Status status_;
};

/// `text`, with every occurrence of a secret masked.
std::string Redact(std::string text, const std::vector<std::string>& secrets);

}  // namespace pennon::io
